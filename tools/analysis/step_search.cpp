#include "tools/analysis/step_search.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "common/serving_phase.hpp"
#include "tools/analysis/kernel_names.hpp"
#include "tools/analysis/launch_period.hpp"
#include "tools/analysis/launch_scan.hpp"
#include "tools/analysis/range_names.hpp"
#include "tools/io/parallel.hpp"
#include "tools/model/joiner.hpp"

namespace gputape {
namespace {

constexpr size_t kMostSteps = 2'000'000;
constexpr size_t kEventsPerWindow = 32'768;
constexpr size_t kMostWindowsTried = 4;
constexpr size_t kStepsToCompare = 4;

class StepSearch : public EventSink {
 public:
  // Called once, for a long recording, when a few steps have been found. It may find the rest.
  virtual void try_shortcut(const ProcessRecording& /*process*/, Nanoseconds /*base_time*/) {}

  std::vector<FoundStep> steps;  // With times on the timeline.
  bool is_over = false;

 protected:
  void add(const FoundStep& step) {
    if (is_over) return;
    if (!steps.empty() && step.times.start < steps.back().times.end) return;
    steps.push_back(step);
    is_over = steps.size() == kMostSteps;
  }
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
      add({{std::exchange(last_mark_, range.times.start), range.times.start}, range.record.thread});
    } else if (!range.record.unfinished) {
      add({range.times, range.record.thread, serving_phase(name)});
    }
  }

 private:
  std::string_view name_;
  Nanoseconds last_mark_ = 0;
};

class UnmarkedSteps final : public StepSearch {
 public:
  void on_step(const StepEvent& /*step*/) override {
    steps.clear();
    is_over = true;
  }

  void on_range(const RangeEvent& range) override {
    const char* phase = serving_phase(range.record.name.view);
    if (*phase == '\0' || range.record.unfinished) return;
    if (!std::exchange(is_server, true)) steps.clear();
    add({range.times, range.record.thread, phase});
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
          period_ ? 0 : layer_of(work)});
  }

  void on_end(Span /*bounds*/) override {
    if (is_server) return;
    use_window(true);
    if (period_ && start_ &&
        events_.size() + used_ - *start_ >= period_->length - period_->length / 10)
      end_step(std::min(events_.size(), *start_ + period_->length -
                                            std::min(used_, *start_ + period_->length - 1)));
  }

  // Once the period is known, the rest needs no joining. The scan sees less than the joiner, so its
  // steps count only if they begin with those that have been found already.
  void try_shortcut(const ProcessRecording& process, Nanoseconds base_time) override {
    if (is_server || !period_) return;
    UnmarkedSteps scanned;
    scanned.period_ = period_;
    const auto use = [&](const LoopEvent& event) {
      if (!scanned.is_over) scanned.note(event);
    };
    if (!scan_launches(process, base_time, period_->marker, use)) return;
    scanned.on_end({});
    const auto are_alike = [](const FoundStep& one, const FoundStep& other) {
      return one.times == other.times && one.thread == other.thread;
    };
    if (std::ranges::mismatch(steps, scanned.steps, are_alike).in1 != steps.end()) return;
    steps = std::move(scanned.steps);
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
    events_.push_back(event);
    if (events_.size() - searched_ >= kEventsPerWindow * (windows_tried_ + 1)) use_window(false);
  }

  // Work comes in the order in which it ran, and a graph's branches may alternate with other work.
  void use_window(bool is_last) {
    const auto start_of = [](const LoopEvent& event) { return event.on_host.start; };
    if (!std::ranges::is_sorted(events_, {}, start_of))
      std::ranges::stable_sort(events_, {}, start_of);
    events_.erase(std::ranges::unique(events_, {},
                                      [](const LoopEvent& event) {
                                        return std::pair(
                                            event.on_host.start,
                                            event.kind == Kind::Graph ? 0 : event.name);
                                      })
                      .begin(),
                  events_.end());
    // The work of the latest calls may be still to come.
    const size_t end = events_.size() - (is_last ? 0 : events_.size() / 8);
    if (!period_) {
      const size_t first = std::min(end, windows_tried_ * kEventsPerWindow);
      period_ = find_period(std::span(events_).subspan(first, end - first));
      windows_tried_ = period_ ? 0 : windows_tried_ + 1;
      is_over = windows_tried_ == kMostWindowsTried;
      if (!period_) return;
    }
    for (; searched_ < end; ++searched_) {
      if (events_[searched_].name == period_->marker) pass_marker(*period_);
    }
    const size_t spare = searched_ - std::min(searched_, 2 * period_->length);
    events_.erase(events_.begin(), events_.begin() + static_cast<ptrdiff_t>(spare));
    used_ += spare;
    searched_ -= spare;
  }

  // Start-up may launch the marker too, so steps begin where it first comes at the loop's pace.
  void pass_marker(const LaunchPeriod& period) {
    const size_t tolerance = period.length / 10;
    if (searched_ + tolerance < period.lead) return;
    const size_t cut = searched_ - std::min(searched_, period.lead);
    const size_t length = start_ ? used_ + cut - *start_ : 0;
    const bool is_regular =
        length + tolerance >= period.length && length <= period.length + tolerance;
    if (!steps.empty() && 2 * length < period.length) return;
    if (cut != 0 && (is_regular || !steps.empty())) {
      end_step(cut);
    } else {
      start_time_ = events_[cut].on_host.start;
    }
    start_ = used_ + cut;
  }

  // A pause belongs to the step that it holds up.
  void end_step(size_t cut) {
    const LoopEvent& last = events_[cut - 1];
    const Nanoseconds end = std::max(
        start_time_, cut < events_.size() ? std::min(last.on_host.end, events_[cut].on_host.start)
                                          : last.on_host.end);
    add({{std::exchange(start_time_, end), end}, last.thread, kInferredLabel});
  }

  std::vector<LoopEvent> events_;
  size_t used_ = 0;      // Those that are no longer among them.
  size_t searched_ = 0;  // For the marker.
  size_t windows_tried_ = 0;
  int64_t last_call_ = -1;
  std::optional<LaunchPeriod> period_;
  std::optional<size_t> start_;  // Of the step under way, among all events.
  Nanoseconds start_time_ = 0;
};

void search(ProcessRecording& process, Nanoseconds base_time, StepSearch& sink) {
  ReadStats stats;
  Symbolizer symbolizer;
  Filter all;
  all.infers_launchers = false;
  Joiner joiner(process, base_time, Selection(process, base_time, all), sink, stats, symbolizer);
  const RecordStream& records = joiner.records();
  for (bool has_tried = false; !sink.is_over && joiner.advance();) {
    if (sink.steps.size() >= kStepsToCompare && !std::exchange(has_tried, true) &&
        records.records_read() < records.records_to_read() / 2)
      sink.try_shortcut(process, base_time);
  }
  const Nanoseconds start = process.first - base_time;
  for (FoundStep& step : sink.steps)
    step.times = {std::max<Nanoseconds>(0, step.times.start - start), step.times.end - start};
  process.found_steps = std::move(sink.steps);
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
