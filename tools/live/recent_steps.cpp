#include "tools/live/recent_steps.hpp"

#include <algorithm>

#include "tools/analysis/collective_size.hpp"
#include "tools/analysis/median.hpp"
#include "tools/analysis/step_pace.hpp"

namespace gputape::live {
namespace {

constexpr size_t kStepsKept = 32;
// Ranks write at different moments, so their latest steps overlap only if there are many.
constexpr size_t kStepsListed = 1024;
constexpr size_t kFewestForUsual = 5;
constexpr size_t kMostLabels = 32;
constexpr size_t kMostPending = 4096;

}  // namespace

void RecentSteps::add_step(const Step& step) {
  if (!step.unfinished) pending_[step.number].on_host = step;
}

void RecentSteps::note_observed(int64_t step) {
  if (is_to_come(step)) pending_[step].is_observed = true;
}

void RecentSteps::add_work(const WorkEvent& work, WorkClass kind) {
  if (!is_to_come(work.step)) return;
  latest_with_work_ = std::max(latest_with_work_, work.step);
  Pending& pending = pending_[work.step];
  if (pending.first_launch < 0) pending.first_launch = work.launched();
  pending.work_end = std::max(pending.work_end, work.times.end);
  if (kind != WorkClass::Communication) return;
  if (const CollectiveSize size = CollectiveSize::of(work); ends_together(size.operation)) {
    pending.step.in_collectives += work.times.end - work.times.start;
    pending.step.checksum += std::hash<std::string>()(size.name);
  }
}

LiveStep RecentSteps::finished(const Pending& pending) {
  Step on_host = *pending.on_host;
  const bool follows =
      !latest.empty() && latest.back().number + 1 == on_host.number && on_host.label != "prefill";
  // Step 0 holds the job's start-up.
  const Nanoseconds start = follows ? last_finish_
                                    : std::max({last_finish_, on_host.times.start,
                                                on_host.number == 0 ? pending.first_launch : 0});
  last_finish_ = std::max({last_finish_, on_host.times.end, pending.work_end});
  LiveStep step = pending.step;
  step.number = on_host.number;
  step.pace = last_finish_ - start;
  if (step.number == 0) return step;
  if (pending.is_observed) label_as_observed(on_host);
  if (paces_.size() >= kMostLabels && !paces_.contains(on_host.label)) paces_.clear();
  std::deque<Nanoseconds>& paces = paces_[last_label_ = on_host.label];
  if (paces.size() >= kFewestForUsual) step.usual = lower_median(paces);
  if (paces.size() == kStepsKept) paces.pop_front();
  paces.push_back(step.pace);
  return step;
}

void RecentSteps::finish(bool all, const std::function<void(const LiveStep&)>& use) {
  while (!pending_.empty()) {
    const auto& [number, pending] = *pending_.begin();
    const bool is_behind =
        number < latest_with_work_ && (pending.on_host || number + 1 < latest_with_work_);
    if (!all && !is_behind && pending_.size() <= kMostPending) return;
    if (pending.on_host) {
      latest.push_back(finished(pending));
      use(latest.back());
      if (latest.size() > kStepsListed) latest.pop_front();
    }
    pending_.erase(pending_.begin());
  }
}

Nanoseconds RecentSteps::median() const {
  const auto paces = paces_.find(paces_.contains("") ? "" : last_label_);
  return paces != paces_.end() ? lower_median(paces->second) : 0;
}

}  // namespace gputape::live
