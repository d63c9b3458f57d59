#include "tools/recording/steps.hpp"

#include <algorithm>

#include "tools/recording/stored_args.hpp"

namespace gputape {
namespace {

std::vector<Step> steps_in(const ProcessRecording& process, const BlockEntry& entry,
                           Nanoseconds base_time) {
  std::vector<Step> steps;
  const auto add = [&](const Range& range) {
    if (!range.has_times() || range.kind == RangeKind::Mark || !step_number(range)) return;
    steps.push_back(step_of(range, {process.unix_time(range.start, entry) - base_time,
                                    process.unix_time(range.end, entry) - base_time}));
  };
  try {
    const auto block = process.decode(entry);
    block->for_each<Range>(add);
    const bool has_exited = process.end && process.end->kind == EndKind::Exit;
    if (&entry == &process.blocks.back() && !has_exited) block->for_each<OpenRange>(add);
  } catch (const segment::DamagedBlock&) {
    return {};  // It is reported when it is read.
  }
  return steps;
}

}  // namespace

Step step_of(const Range& range, Timed times) {
  Step step{step_number(range).value_or(kNoStep), times,
            std::string(range.kind == RangeKind::Step ? range.domain.view : ""), range.unfinished};
  if (range.args.view.empty()) return step;
  Members args;
  add_stored_args(range.args.view, args);
  if (const auto* label = find_arg<std::string>(args, "label")) step.label = *label;
  return step;
}

Step found_step(const ProcessRecording& process, Nanoseconds base_time, size_t number) {
  const FoundStep& step = process.found_steps[number];
  const Nanoseconds start = process.first - base_time;
  return {
      static_cast<int64_t>(number), {start + step.times.start, start + step.times.end}, step.label};
}

void find_steps(const ProcessRecording& process, Nanoseconds base_time, StepRange wanted,
                const std::function<void(const Step&)>& use) {
  for (uint64_t number = wanted.first; number < std::min(wanted.end, process.found_steps.size());
       ++number)
    use(found_step(process, base_time, number));
  if (!process.found_steps.empty()) return;
  // The steps that we counted come in order, and their blocks say that they have some.
  const bool is_ordered = !process.is_imported() && process.traced("steps");
  std::vector<const BlockEntry*> blocks;
  for (const BlockEntry& entry : process.blocks) {
    if (!is_ordered || (entry.header.flags & segment::kHoldsSteps) != 0 ||
        &entry == &process.blocks.back())
      blocks.push_back(&entry);
  }
  const auto is_before = [&](const BlockEntry* entry) {
    const std::vector<Step> steps = steps_in(process, *entry, base_time);
    return !steps.empty() && static_cast<uint64_t>(steps.back().number) < wanted.first;
  };
  for (auto entry = is_ordered ? std::ranges::partition_point(blocks, is_before) : blocks.begin();
       entry != blocks.end(); ++entry) {
    for (const Step& step : steps_in(process, **entry, base_time)) {
      if (wanted.contains(step.number)) use(step);
      if (is_ordered && static_cast<uint64_t>(step.number) >= wanted.end) return;
    }
  }
}

Nanoseconds start_of_steps_before(const ProcessRecording& process, Nanoseconds base_time,
                                  Nanoseconds time, uint64_t count) {
  for (auto entry = process.blocks.rbegin(); entry != process.blocks.rend(); ++entry) {
    if ((entry->header.flags & segment::kHoldsSteps) == 0 || entry->last - base_time > time)
      continue;
    const std::vector<Step> steps = steps_in(process, *entry, base_time);
    if (steps.size() >= count && !steps.empty()) return steps.front().times.start;
    count -= steps.size();
  }
  return 0;
}

}  // namespace gputape
