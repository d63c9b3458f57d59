#include "tools/analysis/gpu_time.hpp"

#include <algorithm>

namespace gputape {
namespace {

// As HolisticTraceAnalysis has it.
constexpr Nanoseconds kShortGap = 30 * kMicrosecond;

// Work that starts this soon after its launch has waited only for the launch.
constexpr Nanoseconds kLaunchLatency = kMillisecond;

}  // namespace

GpuTime::Change GpuTime::divide(Timed gap, const WorkEvent& work, bool has_waited) {
  const RecentCall* call = work.launch.call;
  Change change{gap, gap.start};
  if (call != nullptr) {
    // A launch that takes long, as one that loads a module does, is the host's time too.
    const bool is_slow = call->end - call->start > kShortGap && gap.end - gap.start >= kShortGap;
    const Nanoseconds launched = is_slow ? call->end : call->start;
    if (launched > gap.start)
      change.launched = gap.end - launched <= kLaunchLatency ? gap.end : launched;
  }
  change.cause = gap.end - gap.start < kShortGap ? IdleCause::ShortGap
                 : call == nullptr               ? IdleCause::Unknown
                 : has_waited                    ? IdleCause::OtherStream
                                                 : IdleCause::Queued;
  return change;
}

GpuTime::Change GpuTime::add(const WorkEvent& work, WorkClass kind, bool has_waited) {
  Change change;
  if (operations++ != 0 && work.stretch <= stretch_ && work.times.start > busy.end) {
    change = divide({busy.end, work.times.start}, work, has_waited);
    idle_by[static_cast<size_t>(IdleCause::Host)] += change.launched - change.gap.start;
    idle_by[static_cast<size_t>(change.cause)] += change.gap.end - change.launched;
  }
  stretch_ = std::max(stretch_, work.stretch);
  busy.add(work.times);
  if (kind == WorkClass::Copy) {
    copies.add(work.times);
    return change;
  }
  const Nanoseconds exposed_before = exposed_communication();
  (kind == WorkClass::Compute ? compute : communication).add(work.times);
  kernels_.add(work.times);
  change.exposed = exposed_communication() - exposed_before;
  return change;
}

}  // namespace gputape
