#include "tools/analysis/impossible_times.hpp"

#include <fmt/format.h>

#include "tools/analysis/kernel_names.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {

// A stream runs its work in order. With a programmatic dependent launch the next kernel may start
// early, and the branches of a graph may share a stream's number.
void ImpossibleTimes::check(const WorkEvent& work, Stream& stream) {
  constexpr uint32_t kFewestWithin = 3;
  constexpr Nanoseconds kShortestSuspect = 100 * kMicrosecond;
  if (work.record.graph != 0 || work.kernel == nullptr) return;
  const Nanoseconds duration = stream.latest.times.end - stream.latest.times.start;
  if (work.times.end >= stream.latest.times.end) {
    stream.latest = {work.times, work.step};
    stream.within_latest = 0;
    if (work.times.end - work.times.start >= kShortestSuspect) stream.latest_name = work.name;
  } else if (++stream.within_latest == kFewestWithin && duration >= kShortestSuspect) {
    if (duration > impossible_.worst_cost) worst_impossible_ = stream.latest_name;
    impossible_.add(duration, stream.latest);
  }
}

std::string ImpossibleTimes::warning() const {
  if (impossible_.count == 0) return {};
  return fmt::format(
      "{} cannot have taken as long as recorded, as later kernels on the same stream start and end "
      "within; the longest is {}, {} {}. The figures that include it are too high",
      counted(impossible_.count, "kernel"), readable_name(worst_impossible_),
      duration_text(impossible_.worst_cost), place_text(impossible_.worst));
}

}  // namespace gputape
