#pragma once

// Finding the same collective on each rank.

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/analysis/diagnosis.hpp"
#include "tools/timeline/selection.hpp"
#include "tools/timeline/watcher.hpp"

namespace gputape {

// One process's collectives. A long run is sampled, in the same way on every rank.
class CollectiveLog {
 public:
  struct Entry {
    uint64_t number;  // Its sequence number, or its place in the group.
    Place place;
    bool ends_together;  // On all ranks, as an AllReduce, AllGather or ReduceScatter does.
  };
  struct Group {
    std::vector<Entry> entries;
    bool has_sequence = true;
    uint64_t count = 0;
    uint64_t hash_of_order = 0;
    uint64_t last_sequence = UINT64_MAX;
  };

  // `processes`: how many logs share the memory.
  CollectiveLog(const ProcessRecording& process, const Choice& choice, size_t processes);

  // For communication kernels.
  void add(const WatchedWork& work);

  const int64_t rank;
  const bool is_cut;  // Perhaps at other collectives than on other ranks.
  std::map<std::string, Group> groups;
  int halvings = 0;

 private:
  size_t limit_;
  size_t size_ = 0;
};

struct Participant {
  size_t process;
  const CollectiveLog::Entry* entry;
};

struct Matching {
  uint64_t matched = 0;
  uint64_t stride = 1;  // Each one that is matched stands for this many.
  bool by_order = false;
  std::vector<std::string> unknown_groups;  // With no sequence numbers, and no order to go by.
};

// Calls `use` for each collective that at least two ranks have. There is a log for each process. A
// rank can have several, after a restart or from each cycle of torch.profiler.
Matching match_collectives(std::span<const CollectiveLog* const> logs,
                           const std::function<void(std::span<const Participant>)>& use);

}  // namespace gputape
