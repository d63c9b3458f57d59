#include "tools/analysis/step_search.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "tools/analysis/named_steps.hpp"
#include "tools/analysis/unmarked_steps.hpp"
#include "tools/io/human_text.hpp"
#include "tools/io/parallel.hpp"
#include "tools/model/joiner.hpp"

namespace gputape {
namespace {

constexpr size_t kStepsToCompare = 4;

void search(ProcessRecording& process, Nanoseconds base_time, StepFinder& sink) {
  ReadStats stats;
  Symbolizer symbolizer;
  Filter all;
  all.infers_launchers = false;
  Joiner joiner(process, base_time, Selection(process, base_time, all), sink, stats, symbolizer);
  const RecordStream& records = joiner.records();
  for (bool has_tried = false; !sink.is_over && !sink.steps.is_full() && joiner.advance();) {
    if (sink.steps.all.size() >= kStepsToCompare && !std::exchange(has_tried, true) &&
        records.records_read() < records.blocks().records() / 2)
      sink.try_shortcut(process, base_time);
  }
  const Nanoseconds start = process.first - base_time;
  for (FoundStep& step : sink.steps.all)
    step.times = {std::max<Nanoseconds>(0, step.times.start - start), step.times.end - start};
  if (sink.steps.is_full())
    process.flaws.push_back("only the first " + counted(FoundSteps::kMost, "step") +
                            " were looked for, so later work has none");
  process.found_steps = std::move(sink.steps.all);
}

void for_each_process(Recording& recording, const auto& use) {
  const size_t threads = threads_for(recording.processes.size(), 3);
  in_parallel(threads, [&](size_t thread) {
    for (size_t index = thread; index < recording.processes.size(); index += threads)
      use(recording.processes[index]);
  });
}

}  // namespace

void take_steps_from_ranges(Recording& recording, const std::string& name) {
  for_each_process(recording, [&](ProcessRecording& process) {
    NamedSteps sink(name);
    search(process, recording.base_time, sink);
  });
  if (std::ranges::all_of(recording.processes, [](const ProcessRecording& process) {
        return process.found_steps.empty();
      }))
    throw std::runtime_error("no range or mark is named '" + name +
                             "'; gputape summary --by range lists the ranges");
}

void find_missing_steps(Recording& recording) {
  for_each_process(recording, [&](ProcessRecording& process) {
    const auto holds_steps = [](const BlockEntry& block) {
      return (block.header.flags & segment::kHoldsSteps) != 0;
    };
    // Between windows, iterations would be missing from the count.
    if (process.info.windowed || std::ranges::any_of(process.blocks, holds_steps)) return;
    UnmarkedSteps sink;
    search(process, recording.base_time, sink);
    process.has_inferred_steps = !sink.is_server && !process.found_steps.empty();
  });
}

}  // namespace gputape
