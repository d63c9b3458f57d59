#include "tools/analysis/step_search.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "common/serving_phase.hpp"
#include "tools/analysis/kernel_names.hpp"
#include "tools/analysis/launch_scan.hpp"
#include "tools/analysis/range_names.hpp"
#include "tools/analysis/step_cutter.hpp"
#include "tools/io/human_text.hpp"
#include "tools/io/parallel.hpp"
#include "tools/model/joiner.hpp"

namespace gputape {
namespace {

constexpr size_t kStepsToCompare = 4;

class StepSearch : public EventSink {
 public:
  // Called once, for a long recording, when a few steps have been found. It may find the rest.
  virtual void try_shortcut(const ProcessRecording& /*process*/, Nanoseconds /*base_time*/) {}

  FoundSteps steps;
  bool is_over = false;
};

class NamedRanges final : public StepSearch {
 public:
  explicit NamedRanges(std::string_view name) : name_(name) {}

  void on_operator(const OperatorEvent& op) override { on_range(op.range); }
  void on_range(const RangeEvent& range) override {
    const std::string_view name = range.record.name.view;
    if (name_.ends_with('*') ? !name.starts_with(name_.substr(0, name_.size() - 1)) : name != name_)
      return;
    if (range.record.kind == RangeKind::Mark) {
      steps.add(
          {{std::exchange(last_mark_, range.times.start), range.times.start}, range.record.thread});
    } else if (!range.record.unfinished) {
      steps.add({range.times, range.record.thread, serving_phase(name)});
    }
  }

 private:
  std::string_view name_;
  Nanoseconds last_mark_ = 0;
};

class UnmarkedSteps final : public StepSearch {
 public:
  void on_step(const StepEvent& /*step*/) override {
    steps.all.clear();
    is_over = true;
  }

  void on_range(const RangeEvent& range) override {
    const char* phase = serving_phase(range.record.name.view);
    if (*phase == '\0' || range.record.unfinished) return;
    if (!std::exchange(is_server, true)) steps.all.clear();
    steps.add({range.times, range.record.thread, phase});
  }

  void on_call(const CallEvent& call) override {
    const CallKind kind = call.call.traits.kind;
    if (waits_for_gpu(kind)) note(wait_event(call.times, kind, call.call.owner));
  }

  void on_work(const WorkEvent& work) override {
    const RecentCall* call = work.launch.call;
    if (call == nullptr || std::exchange(last_call_, call->correlation) == call->correlation)
      return;
    const bool is_graph = call->traits.kind == CallKind::GraphLaunch;
    const auto [name, kind] = work.memo.get<std::pair<uint64_t, Kind>>(
        [&] { return std::pair(std::hash<std::string>()(work.name), kind_of(work)); });
    note({{call->start, call->end},
          name,
          call->owner,
          is_graph ? Kind::Graph : kind,
          cutter_.period() ? 0 : layer_of(work)});
  }

  void on_end(Span /*bounds*/) override {
    if (!is_server) cutter_.finish();
  }

  // Once the period is known, the rest needs no joining. The scan sees less than the joiner, so its
  // steps count only if they begin with those that have been found already.
  void try_shortcut(const ProcessRecording& process, Nanoseconds base_time) override {
    const std::optional<LaunchPeriod>& period = cutter_.period();
    if (is_server || !period) return;
    FoundSteps scanned;
    StepCutter cutter(scanned, period);
    if (!scan_launches(process, base_time, period->marker,
                       [&](const LoopEvent& event) { cutter.add(event); }))
      return;
    cutter.finish();
    const auto are_alike = [](const FoundStep& one, const FoundStep& other) {
      return one.times == other.times && one.thread == other.thread;
    };
    if (std::ranges::mismatch(steps.all, scanned.all, are_alike).in1 != steps.all.end()) return;
    steps = std::move(scanned);
    is_over = true;
  }

  bool is_server = false;

 private:
  using Kind = LoopEvent::Kind;

  static bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
  }

  static uint32_t layer_of(const WorkEvent& work) {
    uint32_t outermost = 0;
    for (const Annotation* range = work.ranges.get(); range != nullptr;
         range = range->outer.get()) {
      if (is_layer_name(range->name))
        outermost = static_cast<uint32_t>(std::hash<std::string>()(range->name)) | 1;
    }
    return outermost;
  }

  static Kind kind_of(const WorkEvent& work) {
    if (work.kernel != nullptr) {
      if (has_any(work.name, {"indexSelect", "embedding", "gather_kernel", "distribution_"}))
        return Kind::Input;
      return has_any(work.name, {"flash", "fmha", "ttention", "attn"}) ? Kind::Attention
                                                                       : Kind::Kernel;
    }
    if (work.name.starts_with("Memcpy HtoD")) return Kind::Upload;
    return work.name.starts_with("Memcpy DtoH") ? Kind::Download : Kind::OtherCopy;
  }

  void note(const LoopEvent& event) {
    if (is_server) return;
    cutter_.add(event);
    is_over = is_over || cutter_.has_given_up();
  }

  StepCutter cutter_{steps};
  int64_t last_call_ = -1;
};

void search(ProcessRecording& process, Nanoseconds base_time, StepSearch& sink) {
  ReadStats stats;
  Symbolizer symbolizer;
  Filter all;
  all.infers_launchers = false;
  Joiner joiner(process, base_time, Selection(process, base_time, all), sink, stats, symbolizer);
  const RecordStream& records = joiner.records();
  for (bool has_tried = false; !sink.is_over && !sink.steps.is_full() && joiner.advance();) {
    if (sink.steps.all.size() >= kStepsToCompare && !std::exchange(has_tried, true) &&
        records.records_read() < records.records_to_read() / 2)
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
    NamedRanges sink(name);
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
