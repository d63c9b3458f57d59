#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tools/recording/steps.hpp"

namespace gputape {

// How much longer a job's traced steps take than its untraced ones. Steps in a row are alike for
// other reasons too, so each window counts once, against the untraced steps just before it.
class TracingCost {
 public:
  // With fewer, even the least and the most of them are no 95% interval.
  static constexpr size_t kFewestWindows = 6;

  // Shares of an untraced step: the median of the windows, and its 95% interval.
  struct Estimate {
    double added;
    double least;
    double most;
  };

  // In order of their start.
  void add_untraced(const Step& step);
  void add_traced(const Step& step, int32_t window);
  void finish();

  [[nodiscard]] bool has_untraced_steps() const { return has_untraced_steps_; }
  // That had untraced steps before them.
  [[nodiscard]] uint64_t windows() const { return windows_; }
  [[nodiscard]] std::optional<Estimate> estimate() const;

 private:
  bool has_untraced_steps_ = false;
  std::deque<Step> untraced_;
  int32_t window_ = -1;
  std::string label_;  // Of the window's first step. Only steps with it are compared.
  std::vector<Nanoseconds> traced_;
  uint64_t windows_ = 0;
  uint64_t windows_per_kept_ = 1;
  std::vector<double> added_;
};

}  // namespace gputape
