#include "tools/recording/whole_steps.hpp"

#include <algorithm>
#include <optional>

#include "tools/recording/steps.hpp"

namespace gputape {

void keep_whole_steps(const Recording& recording, Filter& filter) {
  std::optional<StepRange> common;
  for (const ProcessRecording& process : recording.processes) {
    if (!filter.has_time_range() && (process.is_imported() || process.end)) continue;
    StepRange whole{StepRange::kNoEnd, 0};
    find_steps(process, recording.base_time, filter.steps.value_or(StepRange()),
               [&](const Step& step) {
                 if (step.unfinished || step.times.start < filter.time_range.start ||
                     step.times.end > filter.time_range.end)
                   return;
                 const auto number = static_cast<uint64_t>(step.number);
                 whole = {std::min(whole.first, number), std::max(whole.end, number + 1)};
               });
    if (whole.end == 0) continue;
    common = common
                 ? StepRange{std::max(common->first, whole.first), std::min(common->end, whole.end)}
                 : whole;
  }
  if (!common || common->first >= common->end) return;
  filter.steps = common;
  filter.time_range = {};
}

}  // namespace gputape
