#include "tools/analysis/tracing_cost.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace gputape {
namespace {

// Few, since a job's pace drifts.
constexpr size_t kMostUntracedSteps = 64;
constexpr size_t kMostTracedSteps = 1024;
// 2^-1000 is still a normal double.
constexpr size_t kMostWindows = 1000;

template <class Number>
double median_of(std::vector<Number>& values) {
  std::ranges::sort(values);
  return std::midpoint(static_cast<double>(values[(values.size() - 1) / 2]),
                       static_cast<double>(values[values.size() / 2]));
}

// The sign test: how many values lie outside the interval at each end. It assumes no distribution.
size_t values_below_interval(size_t count) {
  double chance = std::ldexp(1, -static_cast<int>(count));  // That exactly `below` are.
  size_t below = 0;
  for (double tail = chance;; ++below) {
    chance *= static_cast<double>(count - below) / static_cast<double>(below + 1);
    tail += chance;
    if (tail > 0.025) return below;
  }
}

}  // namespace

void TracingCost::add_untraced(const Step& step) {
  finish();
  has_untraced_steps_ = true;
  if (untraced_.size() == kMostUntracedSteps) untraced_.pop_front();
  untraced_.push_back(step);
}

void TracingCost::add_traced(const Step& step, int32_t window) {
  if (std::exchange(window_, window) != window) finish();
  if (untraced_.empty() || step.unfinished) return;
  if (traced_.empty()) label_ = step.label;
  if (step.label == label_ && traced_.size() < kMostTracedSteps)
    traced_.push_back(step.times.end - step.times.start);
}

// Medians, since a checkpoint on either side would outweigh the cost.
void TracingCost::finish() {
  if (traced_.empty()) return;
  std::vector<Nanoseconds> traced = std::exchange(traced_, {});
  std::vector<Nanoseconds> untraced;
  for (const Step& step : std::exchange(untraced_, {})) {
    if (step.label == label_ && step.times.end > step.times.start)
      untraced.push_back(step.times.end - step.times.start);
  }
  if (untraced.empty() || windows_++ % windows_per_kept_ != 0) return;
  added_.push_back(median_of(traced) / median_of(untraced) - 1);
  if (added_.size() < kMostWindows) return;
  for (size_t at = 0; at < kMostWindows / 2; ++at) added_[at] = added_[2 * at];
  added_.resize(kMostWindows / 2);
  windows_per_kept_ *= 2;
}

std::optional<TracingCost::Estimate> TracingCost::estimate() const {
  if (added_.size() < kFewestWindows) return std::nullopt;
  std::vector<double> sorted = added_;
  const double median = median_of(sorted);
  const size_t below = values_below_interval(sorted.size());
  return Estimate{median, sorted[below], sorted[sorted.size() - 1 - below]};
}

}  // namespace gputape
