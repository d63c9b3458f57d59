#include "tools/analysis/launch_bound.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/analysis/blocking_syncs.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

constexpr uint64_t kShortestStretch = 20;

}  // namespace

void LaunchBound::end_stretch() {
  const Timed& times = stretch_.place.times;
  if (stretch_.operations >= kShortestStretch && stretch_.idle * 2 >= times.end - times.start) {
    stretches_.add(stretch_.idle, stretch_.place);
    operations_ += stretch_.operations;
  }
  stretch_ = {};
}

void LaunchBound::add_work(const WorkEvent& work, const GpuTime::Change& change,
                           bool follows_sync) {
  const Nanoseconds gap = change.gap.end - change.gap.start;
  const Nanoseconds waited_for_host = change.launched - change.gap.start;
  const Nanoseconds duration = work.times.end - work.times.start;
  if (follows_sync || gap > kLongestLaunchGap || duration > kLongestLaunchGap ||
      work.times.start - stretch_.place.times.end > kLongestLaunchGap) {
    end_stretch();
  }
  if (stretch_.operations++ == 0) {
    stretch_.place = {work.times, work.step};
  } else {
    stretch_.idle += waited_for_host;
  }
  stretch_.place.times.end = std::max(stretch_.place.times.end, work.times.end);
}

Finding LaunchBound::finding() {
  end_stretch();
  return {"launch_bound",
          fmt::format("Launch-bound: in {} the GPU finished {} faster than the host launched them.",
                      counted(stretches_.count, "stretch"), counted(operations_, "operation")),
          "Use larger batches, torch.compile or CUDA graphs.", stretches_.cost, stretches_.worst};
}

}  // namespace gputape
