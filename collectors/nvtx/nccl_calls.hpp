#pragma once

// What NCCL says of its calls in the payloads of its ranges, as the args of those ranges.

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "collectors/nvtx/kept_strings.hpp"
#include "collectors/nvtx/payload_abi.hpp"

namespace gputape::nvtx {

inline bool is_nccl(Domain domain) { return domain != nullptr && domain->text() == "NCCL"; }

// One collective, send or receive, or all those of a group.
struct NcclCall {
  // A JSON object. The replays of a graph have no number, since NCCL is not called for them.
  [[nodiscard]] std::string json(bool with_number) const;

  std::string_view name;
  uint64_t communicator = 0;  // Its hash. 0 before NCCL 2.25, and for a group that has several.
  uint64_t bytes = 0;
  std::optional<int32_t> root{};
  std::optional<int32_t> peer{};
  std::optional<int32_t> rank{};
  int32_t size = 0;
  uint64_t number = 0;  // Counts the communicator's collectives from 1. Of a group, the last.
  uint64_t calls = 1;
  bool is_point_to_point = false;
};

// Any of the job's threads may use it. Its functions throw std::bad_alloc.
class NcclCalls {
 public:
  // What a thread has called since its outermost ncclGroupStart.
  struct Group {
    uint64_t depth = 0;
    std::optional<NcclCall> sum;
  };

  // The call that the range stands for. An outermost ncclGroupEnd stands for its whole group,
  // whose kernels it launches.
  std::optional<NcclCall> pushed(std::string_view name, std::span<const Payload> payloads,
                                 Group& group);
  // A JSON object if the range has made a communicator, and else nothing.
  std::string popped(std::span<const Payload> payloads);

 private:
  struct Communicator {
    uint64_t collectives = 0;
    int64_t local_ranks = 0;  // 0 if its making told no hash, as in a group or without blocking.
    std::optional<int32_t> rank;
    int32_t size = 0;
  };

  Communicator* find_or_add(uint64_t hash);
  void count(NcclCall& call);
  void note_if_destroyed(const Payload& payload);

  std::mutex mutex_;
  std::unordered_map<uint64_t, Communicator> communicators_;
};

}  // namespace gputape::nvtx
