#include "tools/analysis/blocking_syncs.hpp"

#include <algorithm>

namespace gputape {
namespace {

constexpr size_t kWaitsKept = 8;
constexpr size_t kMostSites = 1000;
// Reading one more value takes a small kernel or two, and a copy.
constexpr Nanoseconds kWorkWithinARow = 100 * kMicrosecond;

}  // namespace

// Of syncs in a row only the first waits for long, so it stands for them all.
bool BlockingSyncs::is_in_a_row(uint32_t thread) const {
  return lead_.left > 0 && lead_.thread == thread && lead_.work_since <= kWorkWithinARow;
}

void BlockingSyncs::add_call(const CallEvent& call) {
  const CallTraits traits = call.call.traits;
  if (!traits.may_hold_host()) return;
  // It would have taken the lead away, even if it did not wait in this run.
  if (call.call.owner == lead_.thread && !is_in_a_row(call.call.owner) && !traits.is_asynchronous)
    lead_.left = 0;
  if (waits_.size() == kWaitsKept) waits_.pop_front();
  const Launcher* launcher = call.call.launcher.get();
  waits_.push_back({call.times, call.call.step, call.call.owner, traits.is_asynchronous, call.name,
                    launcher != nullptr ? launcher->outermost_op : nullptr,
                    launcher != nullptr ? launcher->site : nullptr});
}

bool BlockingSyncs::find_sync(Timed gap, const WorkEvent& next) {
  const auto spans_the_end = [&](const Wait& wait) {
    return wait.times.start < gap.start && wait.times.end >= gap.start - kGpuClockError &&
           wait.times.end <= next.launched() &&
           (!wait.is_asynchronous || wait.times.start == pageable_copy_launched_);
  };
  auto first = std::ranges::find_if(waits_, [&](const Wait& wait) {
    return wait.thread == next.thread() && spans_the_end(wait);
  });
  if (first == waits_.end() && (lead_.left == 0 || lead_.thread != next.thread()))
    first = std::ranges::find_if(waits_, spans_the_end);
  if (first == waits_.end()) return false;

  const Wait sync = *first;
  // .item() is a copy and then a sync, and either may be the one that waits.
  const auto is_of_it = [&](const Wait& wait) {
    return wait.thread == sync.thread && wait.op == sync.op &&
           wait.times.start >= sync.times.start && wait.times.end <= next.launched();
  };
  Nanoseconds held = 0;
  for (const Wait& wait : waits_) held += is_of_it(wait) ? wait.times.end - wait.times.start : 0;
  std::erase_if(waits_, is_of_it);
  // A call that waited for copies alone, as those of model.cuda() do, kept no kernel waiting.
  const bool waited_for_kernels = sync.times.start < kernels_end_;
  if (waited_for_kernels && (!is_in_a_row(sync.thread) || held > lead_.left)) {
    lead_ = {launcher_text(sync.op.get(), sync.site.get(), sync.call),
             {sync.times, sync.step},
             sync.thread,
             held};
  }
  return sync.thread == next.thread();
}

Nanoseconds BlockingSyncs::charge(Timed gap) {
  const Nanoseconds cost = std::min(lead_.left, gap.end - gap.start);
  if (cost == 0 || (by_site_.size() == kMostSites && !by_site_.contains(lead_.site))) return 0;
  Occasions& occasions = by_site_[lead_.site];
  if (lead_.charged == 0) ++occasions.count;
  lead_.left -= cost;
  lead_.charged += cost;
  lead_.place.times.end = gap.end;
  occasions.grow(cost, lead_.charged, lead_.place);
  return cost;
}

BlockingSyncs::Charge BlockingSyncs::add_work(const WorkEvent& work, WorkClass kind,
                                              const GpuTime::Change& change) {
  Charge result;
  if (const Timed gap = change.wait_for_host(); gap.end > gap.start) {
    result.follows_sync = find_sync(gap, work);
    if (work.thread() == lead_.thread) result.cost = charge(gap);
    result.site = lead_.site;
  }
  lead_.work_since += work.times.end - work.times.start;
  if (kind != WorkClass::Copy) kernels_end_ = std::max(kernels_end_, work.times.end);
  if (work.copy != nullptr && is_pageable(*work.copy)) pageable_copy_launched_ = work.launched();
  return result;
}

void BlockingSyncs::forget_costs() {
  by_site_.clear();
  lead_ = {};
}

}  // namespace gputape
