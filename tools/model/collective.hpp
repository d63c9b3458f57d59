#pragma once

// What PyTorch and NCCL say of a collective, read from the args in which they say it.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/io/memo.hpp"
#include "writers/trace/value.hpp"

namespace gputape {

// Whether a name of PyTorch's or NCCL's is that of sends and receives. Those involve only their
// peers, whatever the group, and have no number that the group's ranks share.
bool is_point_to_point(std::string_view name);

struct Communicator {
  // Empty unless the args name one.
  static Communicator in(const Members& args);

  std::string id;      // NCCL's hash, which is the same on all its ranks.
  std::string parent;  // The one that it was split from.
  std::optional<uint64_t> size;
};

struct Collective {
  // Cheaper than parsing the args to find out.
  static bool may_be_in(std::string_view json);
  // Null unless the args are those of one.
  static std::shared_ptr<const Collective> in(const Members& args);
  // PyTorch's args as they are, and those of NCCL's that they lack. Either may be null.
  static std::shared_ptr<const Collective> merged(std::shared_ptr<const Collective> of_pytorch,
                                                  std::shared_ptr<const Collective> of_nccl);

  // PyTorch's name for the group, or else the communicator.
  [[nodiscard]] const std::string& group_name() const {
    return group.empty() ? communicator : group;
  }
  // Empty if PyTorch has left out the middle of the list, or all of it.
  [[nodiscard]] std::vector<uint64_t> listed_ranks() const;

  std::string name;
  std::optional<uint64_t> size;
  bool is_point_to_point = false;
  bool is_anonymous = false;  // NCCL told of it, and nobody told its group.
  Members args;               // All that PyTorch and NCCL said, in their own words.
  Memo memo;

  // From PyTorch. Its ranks are the job's.
  std::string group;
  std::string description;  // Of the group.
  std::string dtype;
  std::optional<uint64_t> elements_in;
  std::optional<uint64_t> elements_out;
  std::optional<uint64_t> sequence;
  std::string ranks;  // "[0, 1]", perhaps with its middle left out. "[]" in PyTorch 2.16.
  std::optional<uint64_t> peer;
  bool is_world = false;

  // From NCCL. Its ranks are the communicator's.
  std::string communicator;
  std::optional<uint64_t> bytes;
  std::optional<uint64_t> call;  // The process's count of collectives on the communicator.
  std::optional<uint64_t> communicator_peer;
};

}  // namespace gputape
