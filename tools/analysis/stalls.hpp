#pragma once

// What each process of a stuck job was waiting for.

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/timeline/draw.hpp"

namespace gputape {

struct StuckWork {
  PendingWork record;
  std::string name;
  int64_t step = kNoStep;
  std::shared_ptr<const Operator> op;
  std::shared_ptr<const Site> site;
  // Of a collective: its group, and its sequence number or else its place in the group.
  std::optional<std::pair<std::string, uint64_t>> collective;
  std::string collective_name;
  std::string group_ranks;
  bool has_sequence = false;
};

struct ProcessStall final : Watcher {
  explicit ProcessStall(const ProcessRecording& process);

  void on_call(const WatchedCall& call) override;
  void on_work(const WatchedWork& work) override;
  void finish();

  [[nodiscard]] bool is_stuck() const { return stall && !stall->is_over; }

  const ProcessRecording& process;
  std::optional<Stall> stall;
  std::vector<StuckWork> work;
  std::vector<BlockedCall> blocked;
  std::map<std::string, uint64_t> entered;  // By group: the number of the latest collective.
  int64_t last_step = kNoStep;
  std::string last_call;

 private:
  std::multimap<uint32_t, size_t> by_correlation_;
  uint64_t last_collective_id_ = 0;
  uint64_t bare_collectives_ = 0;  // NCCL kernels of which PyTorch told nothing.
};

// Ranks that wait in a collective, and those of its group that never came.
struct Absence {
  [[nodiscard]] std::string text() const;

  const StuckWork* collective = nullptr;
  std::vector<int64_t> waiting;
  std::vector<int64_t> missing;
  std::vector<int64_t> unrecorded;
  bool is_known = true;  // Counting needs each rank's recording to be whole.
};

class Stalls final : Undrawn {
 public:
  Stalls(const Recording& recording, const Choice& choice);

  std::deque<ProcessStall> processes;
  std::vector<Absence> absences;
  std::vector<Tally> tallies;

 private:
  Watcher* watcher_for(const ProcessRecording& process) override {
    return &processes.emplace_back(process);
  }
  void find_absent(Absence& absence, bool is_narrowed) const;
};

}  // namespace gputape
