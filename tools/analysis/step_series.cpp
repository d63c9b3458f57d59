#include "tools/analysis/step_series.hpp"

#include <algorithm>

namespace gputape {
namespace {

constexpr size_t kMostPoints = 512;

void merge(StepSeries::Point& point, const StepSeries::Point& next) {
  point.count += next.count;
  point.total += next.total;
  std::ranges::transform(point.idle, next.idle, point.idle.begin(), std::plus());
  if (next.longest <= point.longest) return;
  point.longest = next.longest;
  point.longest_step = next.longest_step;
}

}  // namespace

void StepSeries::add(const FinishedStep& step, const Accounts& accounts) {
  Point point{step.on_host.number, 1, step.pace, step.pace, step.on_host.number};
  for (uint32_t account = 0; account < step.ledger.times.size(); ++account) {
    const Cause cause = accounts[account].cause;
    if (cause != Cause::Work) point.idle[static_cast<size_t>(cause)] += step.ledger.times[account];
  }
  if (!points.empty() && points.back().count < steps_per_point_) return merge(points.back(), point);
  if (points.size() == kMostPoints) {
    for (size_t at = 0; at < kMostPoints; at += 2)
      merge(points[at / 2] = points[at], points[at + 1]);
    points.resize(kMostPoints / 2);
    steps_per_point_ *= 2;
  }
  points.push_back(point);
}

}  // namespace gputape
