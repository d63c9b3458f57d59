#include "tools/timeline/gpu_side.hpp"

#include <fmt/core.h>

#include "tools/timeline/shapes.hpp"
#include "writers/vocabulary.hpp"

namespace gputape {
namespace {

// Kineto's offset for the track of a stream's waits.
constexpr uint32_t kWaitTrackOffset = 1'000'000;

// Bytes a nanosecond are GB/s.
std::optional<double> bandwidth_of(uint64_t bytes, const Item& item) {
  if (item.end == item.start) return std::nullopt;
  return static_cast<double>(bytes) / static_cast<double>(item.end - item.start);
}

Slice slice_on(const Track& track, const Shape& shape, const Item& item, uint64_t external_id,
               uint32_t correlation) {
  Slice slice = make_slice(track, shape, item.start, item.end, external_id);
  slice.args.add(Key::Correlation, correlation);
  return slice;
}

}  // namespace

// Kineto's name has the blank at the end.
GpuSide::Stream::Stream(Canvas& canvas, TrackSet& tracks, uint32_t id)
    : lanes(tracks, id, fmt::format("stream {} ", id), id),
      annotations(canvas, lanes.first()),
      queue(Counter(
          canvas, tracks.add_counter(fmt::format("Queue depth (stream {})", id), "operations"))) {}

GpuSide::GpuSide(const ProcessRecording& process, Canvas& canvas, Tally& tally,
                 bool starts_at_beginning)
    : process_(process),
      canvas_(canvas),
      tally_(tally),
      starts_at_beginning_(starts_at_beginning),
      has_calls_(process.traced("api")),
      leaves_out_queries_(has_calls_ && !process.traced("api-all")) {}

GpuSide::Gpu& GpuSide::gpu(uint32_t device) {
  if (const auto found = gpus_.find(device); found != gpus_.end()) return found->second;
  const std::string label = fmt::format("GPU {}", device);
  // Perfetto shows a process's name and not its label.
  std::string name = label;
  if (const auto known = process_.devices.find(device); known != process_.devices.end()) {
    name += fmt::format(" ({})", known->second.name.view);
  }
  if (canvas_.has_many_processes()) name += " of " + process_.label();
  const uint32_t pid = canvas_.new_pid();
  return gpus_.try_emplace(device, TrackGroup{pid, name, label, pid, {}}).first->second;
}

GpuSide::Stream& GpuSide::stream_of(const GpuWork& work) {
  Gpu& owner = gpu(work.device);
  return owner.streams.try_emplace(work.stream, canvas_, owner.tracks, work.stream).first->second;
}

void GpuSide::add(const Kernel& kernel, LoadedBlock::Derived& derived, const Item& item,
                  RecentCall* call) {
  if (!derived.shape)
    derived.shape = std::make_unique<Shape>(shape_of(kernel, process_, demangler_));
  add_work(kernel, *derived.shape, item, call);
  // No more work will come for it, and with unique names the ranges of old launches add up.
  if (call != nullptr && call->starts_one_kernel) call->annotations.reset();
}

void GpuSide::add(const Copy& copy, LoadedBlock::Derived& derived, const Item& item,
                  RecentCall* call) {
  if (!derived.shape) derived.shape = std::make_unique<Shape>(shape_of(copy));
  const std::optional<double> bandwidth = bandwidth_of(copy.bytes, item);
  add_work(copy, *derived.shape, item, call, bandwidth);
  if (!bandwidth) return;
  Gpu& owner = gpu(copy.device);
  auto counter = owner.bandwidth.find(copy.direction);
  if (counter == owner.bandwidth.end()) {
    const std::string name =
        fmt::format("Copy bandwidth ({})", name_in(kCopyDirectionNames, copy.direction));
    counter =
        owner.bandwidth
            .try_emplace(copy.direction, Counter(canvas_, owner.tracks.add_counter(name, "GB/s")))
            .first;
  }
  counter->second.add(item.start, item.end, *bandwidth);
}

void GpuSide::add(const Memset& memset, LoadedBlock::Derived& derived, const Item& item,
                  RecentCall* call) {
  if (!derived.shape) derived.shape = std::make_unique<Shape>(shape_of(memset));
  add_work(memset, *derived.shape, item, call, bandwidth_of(memset.bytes, item));
}

void GpuSide::add_work(const GpuWork& work, const Shape& shape, const Item& item, RecentCall* call,
                       std::optional<double> bandwidth) {
  Stream& stream = stream_of(work);
  if (call != nullptr) {
    call->has_work = true;
    stream.queue.add(call->source.start, item.start);
  }
  if (!canvas_.window().overlaps(item.start, item.end)) return;

  Slice slice = slice_on(stream.lanes.place_alone(item.start, item.end), shape, item,
                         work.external_id, work.correlation);
  slice.args.add(Key::GraphNode, static_cast<int64_t>(work.graph_node));
  if (bandwidth) slice.args.add_bandwidth(*bandwidth);
  if (call == nullptr) {
    tally_.without_launch += has_calls_ ? 1 : 0;
    stream.annotations.cover(nullptr, 0, slice);
  } else {
    if (item.start < call->source.start) {
      ++tally_.before_launch;
      tally_.largest_lead = std::max(tally_.largest_lead, call->source.start - item.start);
    }
    stream.annotations.cover(call->annotations, call->source.start, slice);
  }
  write_with_arrow(slice, call);
}

// GPU times are interpolated onto the host's clock, so work can seem to start before its launch.
// It is never moved.
void GpuSide::write_with_arrow(Slice& slice, RecentCall* call) {
  Arrow arrow;
  if (call == nullptr) {
    // There is nothing for it to start at.
  } else if (call->part != canvas_.part()) {
    ++tally_.arrows_cut;
  } else if (call->source.start > slice.start && call->source.start >= slice.end) {
    ++tally_.arrows_impossible;
  } else {
    arrow = {&call->source, !std::exchange(call->has_arrow, true),
             std::max(slice.start, call->source.start)};
    slice.arrow = &arrow;
  }
  canvas_.writer().slice(slice);
  slice.arrow = nullptr;
}

void GpuSide::add(const Sync& sync, LoadedBlock::Derived& derived, const Item& item,
                  RecentCall* call) {
  if (call != nullptr) call->has_work = true;
  // CUPTI reports a query that finds its work done as a wait. Only its missing call tells it apart.
  const bool may_be_query = sync.kind == SyncKind::Event || sync.kind == SyncKind::Stream;
  if (call == nullptr && may_be_query && leaves_out_queries_) return;
  if (!canvas_.window().overlaps(item.start, item.end)) return;

  const auto known = process_.device_of_context.find(sync.context);
  const uint32_t device = known != process_.device_of_context.end() ? known->second : 0;
  if (!derived.shape) derived.shape = std::make_unique<Shape>(shape_of(sync, device));
  // A wait spans the work that it waits for, so it cannot share that work's track.
  Gpu& owner = gpu(device);
  auto lanes = owner.waits.find(sync.stream);
  if (lanes == owner.waits.end()) {
    const bool has_stream = sync.stream != kNoId;
    lanes = owner.waits
                .try_emplace(sync.stream, owner.tracks, kWaitTrackOffset + sync.stream,
                             has_stream ? fmt::format("stream {} (sync)", sync.stream) : "sync",
                             has_stream ? sync.stream : 0)
                .first;
  }
  Slice slice = slice_on(lanes->second.place_alone(item.start, item.end), *derived.shape, item,
                         sync.external_id, sync.correlation);
  if (sync.kind == SyncKind::Event || sync.kind == SyncKind::StreamWaitEvent) {
    const std::optional<EventHistory::Recorded> recorded = events_.waited_on(sync);
    slice.args.add(Key::WaitOnStream, recorded ? int64_t{recorded->stream} : -1);
    slice.args.add(Key::WaitOnRecord, recorded ? int64_t{recorded->correlation} : -1);
    slice.args.add(Key::WaitOnEvent, sync.event == kNoId ? -1 : int64_t{sync.event});
  }
  write_with_arrow(slice, call);
}

void GpuSide::add(const Allocation& allocation, const Item& item) {
  Gpu& owner = gpu(allocation.device);
  if (!owner.memory)
    owner.memory.emplace(canvas_, owner.tracks.add_counter("Device memory in use", "bytes"));
  // The recorder summed in the order of delivery, which for several threads is not quite that of
  // time.
  const bool has_all = starts_at_beginning_ && !tally_.losses.contains(LossReason::MemoryLimit) &&
                       tally_.holes.empty();
  owner.memory_in_use = has_all ? owner.memory_in_use + allocation.bytes : allocation.in_use;
  owner.memory->set(item.start, static_cast<double>(static_cast<int64_t>(owner.memory_in_use)));
}

void GpuSide::close_annotations() {
  for (auto& [device, owner] : gpus_) {
    for (auto& [id, stream] : owner.streams) stream.annotations.close_all();
  }
}

void GpuSide::finish() {
  close_annotations();
  for (auto& [device, owner] : gpus_) {
    for (auto& [id, stream] : owner.streams) stream.queue.finish();
    for (auto& [direction, counter] : owner.bandwidth) counter.finish();
    if (owner.memory) owner.memory->flush();
  }
}

}  // namespace gputape
