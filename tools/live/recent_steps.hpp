#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "tools/analysis/work_class.hpp"

namespace gputape::live {

struct LiveStep {
  int64_t number = kNoStep;
  Nanoseconds pace = 0;   // As FinishedStep has it.
  Nanoseconds usual = 0;  // The median of the recent ones with its label, or 0 if they are too few.
  // Of the collectives that all ranks leave together.
  Nanoseconds in_collectives = 0;
  uint64_t checksum = 0;  // Of their kinds and sizes. 0 if there are none.
};

// The latest steps of a growing recording. There a step comes after its work, once it has ended on
// the host, which StepPace cannot take.
class RecentSteps {
 public:
  void add_step(const Step& step);
  // For an operator in a light recording.
  void note_observed(int64_t step);
  void add_work(const WorkEvent& work, WorkClass kind);
  // Those that later work has left behind, or with `all` every one that has ended on the host.
  void finish(bool all, const std::function<void(const LiveStep&)>& use);

  // Of those without a label, or else of those with the latest one's. 0 if there are none.
  [[nodiscard]] Nanoseconds median() const;

  std::deque<LiveStep> latest;

 private:
  struct Pending {
    std::optional<Step> on_host;
    Nanoseconds first_launch = -1;
    Nanoseconds work_end = 0;
    bool is_observed = false;
    LiveStep step;
  };

  [[nodiscard]] bool is_to_come(int64_t step) const {
    return step != kNoStep && (latest.empty() || step > latest.back().number);
  }
  LiveStep finished(const Pending& pending);

  std::map<int64_t, Pending> pending_;
  int64_t latest_with_work_ = kNoStep;
  Nanoseconds last_finish_ = 0;
  std::string last_label_;
  std::map<std::string, std::deque<Nanoseconds>> paces_;  // By label.
};

}  // namespace gputape::live
