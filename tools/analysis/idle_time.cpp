#include "tools/analysis/idle_time.hpp"

#include <algorithm>

#include "common/units.hpp"

namespace gputape {
namespace {

constexpr size_t kMostPendingSteps = 4096;

}  // namespace

void IdleTime::add_step(const Step& step, int32_t stretch, uint32_t thread) {
  if (!steps_.empty() && steps_.size() >= kMostPendingSteps && steps_.back().stretch == stretch) {
    steps_.back().times.end = step.times.end;
  } else if (steps_.size() < 2 * kMostPendingSteps) {
    steps_.push_back({step.number, step.times, stretch, thread});
  }
}

void IdleTime::charge(uint32_t account, Nanoseconds time, const Place& place) {
  if (time <= 0) return;
  idle.add(account, time);
  on_idle_(place.step, account, time);
  if (place.times.start < steady_from_) {
    start_up_ += time;
  } else {
    steady_idle[account].add(time, place);
  }
}

// Within one step.
void IdleTime::explain_wait(Timed wait, const WorkEvent* next, BlockingSyncs::Charge sync) {
  const bool is_in_step = !steps_.empty() && steps_.front().times.start <= wait.start;
  // The time between two steps holds up the later one.
  const bool holds_up_step = is_in_step || (!steps_.empty() && steps_.front().number > 0 &&
                                            steps_.front().stretch == stretch_);
  const Place place{wait, holds_up_step ? steps_.front().number : kNoStep};
  const RecentCall* call = next != nullptr ? next->launch.call : nullptr;
  const uint32_t otherwise =
      is_in_step && steps_.front().thread != 0 ? steps_.front().thread : last_thread_;
  const bool is_short = call != nullptr && wait.end - wait.start <= kLongestLaunchGap;
  const auto use = [&](uint32_t account, Nanoseconds time) {
    const Cause cause = accounts_[account].cause;
    const bool is_part_of_launching =
        is_short && (cause == Cause::HostCode || cause == Cause::CudaCall);
    // Work from before the trace has no launch, and the call is then likely to be waiting for it.
    const bool may_be_waiting = cause == Cause::CudaCall && next != nullptr && call == nullptr;
    if (account != 0 && !is_part_of_launching && !may_be_waiting)
      return charge(account, time, place);
    const Nanoseconds of_sync = std::min(time, sync.cost);
    sync.cost -= of_sync;
    if (of_sync != 0) charge(accounts_.index_of(Cause::Sync, sync.site), of_sync, place);
    charge(is_short ? launch_bound_ : 0, time - of_sync, place);
  };
  host.explain(wait, call != nullptr ? call->thread : otherwise,
               call != nullptr ? call->owner : otherwise, std::ref(use));
}

void IdleTime::explain_by_step(Timed wait, const WorkEvent* next,
                               const BlockingSyncs::Charge& sync) {
  BlockingSyncs::Charge left = sync;
  while (wait.start < wait.end) {
    while (!steps_.empty() && steps_.front().times.end <= wait.start) steps_.pop_front();
    Nanoseconds until = wait.end;
    if (!steps_.empty()) {
      const Timed& step = steps_.front().times;
      until = std::min(until, step.start > wait.start ? step.start : step.end);
    }
    explain_wait({wait.start, until}, next, left);
    left.cost = std::max<Nanoseconds>(0, left.cost - (until - wait.start));
    wait.start = until;
  }
}

// Steps may go on after their last work, and whole stretches may have none.
void IdleTime::finish_stretches_before(int32_t stretch) {
  while (!steps_.empty() && steps_.front().stretch < stretch) {
    const PendingStep step = steps_.front();
    const Nanoseconds from = step.stretch <= stretch_ ? now_ : std::max(now_, step.times.start);
    stretch_ = std::max(stretch_, step.stretch);
    if (step.times.end > from) {
      elapsed += step.times.end - from;
      explain_by_step({from, step.times.end}, nullptr, {});
      now_ = step.times.end;
    }
    if (!steps_.empty() && steps_.front().number == step.number) steps_.pop_front();
  }
}

void IdleTime::add_work(const WorkEvent& work, const GpuTime::Change& change,
                        const BlockingSyncs::Charge& sync) {
  GpuTime::Change gap = change;
  if (work.stretch > stretch_) {
    finish_stretches_before(work.stretch);
    stretch_ = work.stretch;
    const bool has_step = !steps_.empty() && steps_.front().stretch == work.stretch;
    now_ = std::max(
        now_, has_step ? std::min(work.times.start, steps_.front().times.start) : work.times.start);
    // A host that is ahead begins a step while the GPU is still at earlier ones, and so not idle.
    now_ = std::max(now_, std::min(other_work_end_, work.times.start));
    gap = GpuTime::divide({std::min(now_, work.times.start), work.times.start}, work, false);
  }
  if (work.times.start > now_) {
    gap.gap = {now_, work.times.start};
    gap.launched = std::max(gap.launched, now_);
    explain_by_step(gap.wait_for_host(), &work, sync);
    // Steps that were not chosen may have work on other streams. That is no loss either.
    const Timed rest{std::clamp(other_work_end_, gap.launched, gap.gap.end), gap.gap.end};
    if (rest.start > gap.launched)
      idle.add(accounts_.index_of(Cause::Queued, "behind the work of other steps"),
               rest.start - gap.launched);
    if (gap.cause == IdleCause::Unknown) {
      explain_by_step(rest, &work, {});
    } else if (rest.end > rest.start) {
      const char* name =
          gap.cause == IdleCause::OtherStream ? "after a wait for another stream" : "";
      charge(
          gap.cause == IdleCause::ShortGap ? short_gaps_ : accounts_.index_of(Cause::Queued, name),
          rest.end - rest.start, {rest, work.step});
    }
  }
  if (work.launch.call != nullptr) last_thread_ = work.thread();
  elapsed += std::max<Nanoseconds>(0, work.times.end - now_);
  now_ = std::max(now_, work.times.end);
  while (!steps_.empty() && steps_.front().times.end <= now_) steps_.pop_front();
  host.forget_before(now_);
}

void IdleTime::end_start_up(Nanoseconds time) {
  start_up_ = elapsed;
  steady_from_ = time;
  steady_idle.clear();
}

Nanoseconds IdleTime::steady_idle_time() const {
  Nanoseconds total = 0;
  for (const auto& [account, occasions] : steady_idle) total += occasions.cost;
  return total;
}

void IdleTime::finish() { finish_stretches_before(INT32_MAX); }

}  // namespace gputape
