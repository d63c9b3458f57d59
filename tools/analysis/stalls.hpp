#pragma once

// What each process of a stuck job was waiting for, and how far it had come in each group.

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/analysis/series.hpp"
#include "tools/model/join.hpp"

namespace gputape {

// Stands for all communication kernels of whose group nothing is known.
constexpr const char* kUnnamedGroup = "(unnamed)";

struct StuckWork {
  [[nodiscard]] const std::string& collective_name() const;
  [[nodiscard]] std::string group_name() const;
  // "allreduce #7 of group 0", with as much of that as is known.
  [[nodiscard]] std::string collective_text() const;

  PendingWork record;
  std::string name;
  int64_t step = kNoStep;
  std::shared_ptr<const Operator> op;
  std::shared_ptr<const Site> site;
  bool is_replayed = false;

  bool is_communication = false;
  bool is_point_to_point = false;
  std::shared_ptr<const Collective> collective;  // Null if nobody told of it.
  std::optional<Series> series;                  // Absent if it has no number.
  uint64_t number = 0;
};

struct ProcessStall final : EventSink {
  explicit ProcessStall(const ProcessRecording& process);

  void on_call(const CallEvent& call) override;
  void on_work(const WorkEvent& work) override;
  void on_group_use(const Collective& use) override { note_membership(use); }
  void on_communicator(const Communicator& made) override { communicators[made.id] = made; }
  void finish();

  [[nodiscard]] bool is_stuck() const { return stall && !stall->is_over; }
  // Whether it may have launched a collective of the series that `entered` does not count.
  [[nodiscard]] bool may_have_gone_further(const Series& series) const;
  [[nodiscard]] bool communicates_on_several_gpus() const { return devices_.size() > 1; }

  struct Progress {
    uint64_t number = 0;  // Of the latest collective.
    uint64_t launch = 0;  // Its place among the process's launches of collectives.
  };

  const ProcessRecording& process;
  std::optional<Stall> stall;
  std::vector<StuckWork> work;
  std::vector<BlockedCall> blocked;
  std::map<Series, Progress> entered;
  std::set<std::string> groups;                       // PyTorch's, that it has made or used.
  std::map<std::string, Communicator> communicators;  // That it has made or used.
  uint64_t world_size = 0;                            // 0 if it is unknown.
  int64_t last_step = kNoStep;
  std::string last_call;

 private:
  // What shows that graphs hold collectives of a group.
  struct GraphEvidence {
    std::shared_ptr<const Collective> example;
    int64_t launches_without_kernel = 0;
    bool is_replayed = false;
  };

  // The places in `work` of what was launched with the ID at about that time of the recording.
  [[nodiscard]] std::vector<size_t> stuck_with(uint32_t correlation, Nanoseconds time) const;
  void note_membership(const Collective& collective);
  std::optional<Series> enter(const Launcher& launcher);
  GraphEvidence& evidence_for(const Collective& collective);
  [[nodiscard]] std::shared_ptr<const Collective> only_group_in_graphs() const;
  void count_by_order(StuckWork& stuck, Series series);

  std::multimap<uint32_t, size_t> by_correlation_;
  uint64_t last_operator_ = 0;
  uint64_t launches_ = 0;
  uint64_t last_anonymous_launch_ = 0;
  uint64_t last_unobserved_launch_ = 0;
  bool has_uncounted_replay_ = false;
  std::map<std::string, GraphEvidence> in_graphs_;  // By group; sends and receives have none.
  std::set<uint32_t> devices_;
};

struct Stalls {
  Stalls(const Recording& recording, const Filter& filter, const OnProgress& on_progress = {});

  std::deque<ProcessStall> processes;
  std::vector<ReadStats> stats_of_processes;
};

}  // namespace gputape
