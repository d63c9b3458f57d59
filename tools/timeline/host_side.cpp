#include "tools/timeline/host_side.hpp"

#include <fmt/core.h>

#include "common/cuda_calls.hpp"
#include "tools/timeline/shapes.hpp"
#include "tools/timeline/stored_args.hpp"

namespace gputape {
namespace {

// LoadedBlock::Derived::detail of a call.
constexpr uint8_t kExpectsArrow = 1;
constexpr uint8_t kStartsOneKernel = 2;

constexpr int64_t kSortedLast = INT32_MAX;

TrackGroup group_of(const ProcessRecording& recording, Canvas& canvas) {
  const Process& process = recording.process;
  const uint32_t pid = canvas.pid_for_host(process.pid);
  const bool is_plain =
      !canvas.has_many_processes() && pid == process.pid && !process.command.view.empty();
  return {pid, is_plain ? std::string(process.command.view) : recording.label(), "CPU", pid, {}};
}

// Ids made from a pthread_t can be negative as an int32. Kineto shows their absolute value.
uint32_t shown_id(uint32_t thread) { return thread > INT32_MAX ? 0 - thread : thread; }

}  // namespace

HostSide::HostSide(const ProcessRecording& process, Canvas& canvas, RecentCalls& calls)
    : process_(process), canvas_(canvas), calls_(calls), tracks_(group_of(process, canvas)) {}

HostSide::Thread& HostSide::thread(uint32_t id) {
  if (last_thread_.second != nullptr && last_thread_.first == id) return *last_thread_.second;
  auto found = threads_.find(id);
  if (found == threads_.end()) {
    const uint32_t tid = shown_id(id);
    found = threads_
                .emplace(
                    id, Thread{Lanes(tracks_, tid, fmt::format("thread {}", tid), tid), {}, {}, {}})
                .first;
  }
  last_thread_ = {id, &found->second};
  return found->second;
}

void HostSide::name_thread(const ThreadName& name) {
  thread(name.thread)
      .lanes.rename(fmt::format("thread {} ({})", shown_id(name.thread), name.name.view));
}

void HostSide::add_call(LoadedBlock& block, const Item& item) {
  const auto call = block.record<Call>(item);
  LoadedBlock::Derived& derived = block.derived<Call>(item);
  if (!derived.shape) {
    derived.shape = std::make_unique<Shape>(shape_of(call));
    const CallRole role = role_of_call(call.name.view);
    if (role == CallRole::StartsWork || role == CallRole::Waits) derived.detail |= kExpectsArrow;
    if (derived.shape->name.find("LaunchKernel") != std::string::npos)
      derived.detail |= kStartsOneKernel;
  }
  const bool expects_arrow = (derived.detail & kExpectsArrow) != 0;

  Thread& caller = thread(call.thread);
  if (call.layer == CallLayer::Runtime) {
    caller.runtime_call = {item.start, item.end};
    caller.runtime_correlation = call.correlation;
  } else if (caller.runtime_call.end != 0 && item.end <= caller.runtime_call.end) {
    // One that has an ID of its own stays if GPU work may refer to it. And in a trace with whole
    // microseconds, one that only touches the runtime call's edge may not be inside at all.
    const bool is_inside =
        item.start > caller.runtime_call.start && item.end < caller.runtime_call.end;
    if (call.correlation == caller.runtime_correlation || (is_inside && !expects_arrow)) return;
  }

  const bool shown = is_shown(item);
  const Track& track =
      shown ? caller.lanes.place_nested(item.start, item.end) : caller.lanes.first();
  const RecentCall& recent = calls_.add({
      .source = {0, &track, item.start, item.start == item.end, expects_arrow},
      .annotations = caller.annotations.around(item.start, item.end),
      .correlation = call.correlation,
      .part = shown ? canvas_.part() : 0,
      .starts_one_kernel = (derived.detail & kStartsOneKernel) != 0,
  });
  if (!shown) return;
  Slice slice = make_slice(track, *derived.shape, item.start, item.end, call.external_id);
  slice.args.add(Key::Correlation, call.correlation);
  slice.source = &recent.source;
  canvas_.writer().slice(slice);
}

void HostSide::add_range(const Range& range, LoadedBlock::Derived& derived, const Item& item) {
  Thread& owner = thread(range.thread);
  // TensorBoard's plug-in would take a step on the GPU for one more step.
  if (range.category.view == kAnnotationCategory && !range.name.view.starts_with("ProfilerStep#") &&
      (range.kind == RangeKind::Nested || range.kind == RangeKind::StartEnd)) {
    owner.annotations.open(range, item.start, item.end);
  }
  if (!is_shown(item)) return;

  std::optional<Shape> own_shape;
  if (!range.args.view.empty()) {
    add_stored_args(range.args.view, own_shape.emplace(shape_of(range)).args);
  } else if (!derived.shape) {
    derived.shape = std::make_unique<Shape>(shape_of(range));
  }
  const Shape& shape = own_shape ? *own_shape : *derived.shape;

  if (range.kind == RangeKind::Mark) {
    canvas_.writer().instant(
        make_slice(owner.lanes.first(), shape, item.start, item.start, range.external_id));
    return;
  }
  // Start/end ranges have lanes of their own, where they cannot push calls off their thread.
  const Track& first = owner.lanes.first();
  if (range.kind != RangeKind::Nested && !owner.overlapping_ranges) {
    owner.overlapping_ranges.emplace(tracks_, std::nullopt, first.name + " ranges",
                                     first.sort_index);
  }
  Lanes& lanes = range.kind != RangeKind::Nested && owner.overlapping_ranges
                     ? *owner.overlapping_ranges
                     : owner.lanes;
  canvas_.writer().slice(make_slice(lanes.place_nested(item.start, item.end), shape, item.start,
                                    item.end, range.external_id));
}

void HostSide::draw_aside(std::optional<Lanes>& lanes, const char* track_name, const Shape& shape,
                          Nanoseconds start, Nanoseconds end) {
  if (!canvas_.window().overlaps(start, end)) return;
  if (!lanes) lanes.emplace(tracks_, std::nullopt, track_name, kSortedLast);
  canvas_.writer().slice(make_slice(lanes->place_alone(start, end), shape, start, end));
}

void HostSide::add_overhead(const Overhead& overhead, const Item& item) {
  draw_aside(overhead_, "CUPTI Overhead", {"overhead", std::string(overhead.name.view), {}, {}},
             item.start, item.end);
}

void HostSide::add_gap(std::string name, uint64_t count, Nanoseconds start, Nanoseconds end) {
  draw_aside(gaps_, "Gaps in the recording", {"gap", std::move(name), {{"records", count}}, {}},
             start, end);
}

void HostSide::add_context_change(const ContextChange& change, const Item& item) {
  if (!is_shown(item)) return;
  Shape shape{"cuda_context",
              change.created ? "Context created" : "Context destroyed",
              {{"context", change.context}},
              {}};
  if (const auto device = process_.device_of_context.find(change.context);
      device != process_.device_of_context.end()) {
    shape.args.push_back({"device", device->second});
  }
  canvas_.writer().instant(
      make_slice(thread(change.thread).lanes.first(), shape, item.start, item.start));
}

}  // namespace gputape
