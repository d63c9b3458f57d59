#pragma once

#include "tools/analysis/step_finder.hpp"

namespace gputape {

// The steps of a process that marks none: a server's batches, or else the iterations of its loop.
class UnmarkedSteps final : public StepFinder {
 public:
  void on_step(const StepEvent& step) override;
  void on_range(const RangeEvent& range) override;
  void on_call(const CallEvent& call) override;
  void on_work(const WorkEvent& work) override;
  void on_end(Span bounds) override;
  void try_shortcut(const ProcessRecording& process, Nanoseconds base_time) override;

  bool is_server = false;

 private:
  void note(const LoopEvent& event);

  StepCutter cutter_{steps};
  int64_t last_call_ = -1;
};

}  // namespace gputape
