#include "tools/analysis/unmarked_steps.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/serving_phase.hpp"
#include "tools/analysis/kernel_names.hpp"
#include "tools/analysis/launch_scan.hpp"
#include "tools/analysis/range_names.hpp"

namespace gputape {
namespace {

using Kind = LoopEvent::Kind;

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

uint32_t layer_of(const WorkEvent& work) {
  uint32_t outermost = 0;
  for (const Annotation* range = work.ranges.get(); range != nullptr; range = range->outer.get()) {
    if (is_layer_name(range->name))
      outermost = static_cast<uint32_t>(std::hash<std::string>()(range->name)) | 1;
  }
  return outermost;
}

Kind kind_of(const WorkEvent& work) {
  if (work.kernel != nullptr) {
    if (has_any(work.name, {"indexSelect", "embedding", "gather_kernel", "distribution_"}))
      return Kind::Input;
    return has_any(work.name, {"flash", "fmha", "ttention", "attn"}) ? Kind::Attention
                                                                     : Kind::Kernel;
  }
  if (work.name.starts_with("Memcpy HtoD")) return Kind::Upload;
  return work.name.starts_with("Memcpy DtoH") ? Kind::Download : Kind::OtherCopy;
}

}  // namespace

void UnmarkedSteps::on_step(const StepEvent& /*step*/) {
  steps.all.clear();
  is_over = true;
}

void UnmarkedSteps::on_range(const RangeEvent& range) {
  const char* phase = serving_phase(range.record.name.view);
  if (*phase == '\0' || range.record.unfinished) return;
  if (!std::exchange(is_server, true)) steps.all.clear();
  steps.add({range.times, range.record.thread, phase});
}

void UnmarkedSteps::on_call(const CallEvent& call) {
  const CallKind kind = call.call.traits.kind;
  if (waits_for_gpu(kind)) note(wait_event(call.times, kind, call.call.owner));
}

void UnmarkedSteps::on_work(const WorkEvent& work) {
  const RecentCall* call = work.launch.call;
  if (call == nullptr || std::exchange(last_call_, call->correlation) == call->correlation) return;
  const bool is_graph = call->traits.kind == CallKind::GraphLaunch;
  const auto [name, kind] = work.memo.get<std::pair<uint64_t, Kind>>(
      [&] { return std::pair(std::hash<std::string>()(work.name), kind_of(work)); });
  note({{call->start, call->end},
        name,
        call->owner,
        is_graph ? Kind::Graph : kind,
        cutter_.period() ? 0 : layer_of(work)});
}

void UnmarkedSteps::on_end(Span /*bounds*/) {
  if (!is_server) cutter_.finish();
}

// Once the period is known, the rest needs no joining. The scan sees less than the joiner, so its
// steps count only if they begin with those that have been found already.
void UnmarkedSteps::try_shortcut(const ProcessRecording& process, Nanoseconds base_time) {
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

void UnmarkedSteps::note(const LoopEvent& event) {
  if (is_server) return;
  cutter_.add(event);
  is_over = is_over || cutter_.has_given_up();
}

}  // namespace gputape
