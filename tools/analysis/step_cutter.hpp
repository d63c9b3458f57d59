// Cuts a loop's launches into steps, once it has found their period.
#pragma once

#include <optional>
#include <vector>

#include "tools/analysis/launch_period.hpp"
#include "tools/recording/recording.hpp"

namespace gputape {

constexpr const char* kInferredLabel = "inferred";

// In order, with times on the timeline.
struct FoundSteps {
  static constexpr size_t kMost = 2'000'000;

  // One that overlaps the last is left out.
  void add(const FoundStep& step) {
    if (!is_full() && (all.empty() || step.times.start >= all.back().times.end))
      all.push_back(step);
  }
  [[nodiscard]] bool is_full() const { return all.size() == kMost; }

  std::vector<FoundStep> all;
};

class StepCutter {
 public:
  explicit StepCutter(FoundSteps& steps, std::optional<LaunchPeriod> period = {})
      : steps_(steps), period_(period) {}

  // Roughly in order.
  void add(const LoopEvent& event);
  void finish();

  [[nodiscard]] const std::optional<LaunchPeriod>& period() const { return period_; }
  [[nodiscard]] bool has_given_up() const { return batches_tried_ == kMostBatchesTried; }

 private:
  static constexpr size_t kMostBatchesTried = 4;

  void use_batch(bool is_last);
  void pass_marker(const LaunchPeriod& period);
  void end_step(size_t cut);

  FoundSteps& steps_;
  std::optional<LaunchPeriod> period_;
  std::vector<LoopEvent> events_;
  size_t used_ = 0;      // Those that are no longer among them.
  size_t searched_ = 0;  // For the marker.
  size_t batches_tried_ = 0;
  std::optional<size_t> start_;  // Of the step under way, among all events.
  Nanoseconds start_time_ = 0;
};

}  // namespace gputape
