#include "tools/export/gpu_tracks.hpp"

#include <fmt/format.h>

#include "tools/export/slice_types.hpp"
#include "tools/recording/stored_args.hpp"
#include "writers/records/vocabulary.hpp"

namespace gputape {
namespace {

// Kineto's offset for the track of a stream's waits.
constexpr uint32_t kWaitTrackOffset = 1'000'000;

// Bytes a nanosecond are GB/s. It is 0 where it is unknown.
double bandwidth_of(const WorkEvent& work) {
  if (work.kernel != nullptr || work.times.end == work.times.start) return 0;
  const uint64_t bytes = work.copy != nullptr ? work.copy->bytes : work.memset->bytes;
  return static_cast<double>(bytes) / static_cast<double>(work.times.end - work.times.start);
}

Slice slice_on(Lanes& lanes, const SliceType& type, Timed times, uint64_t external_id,
               const Launch& launch) {
  Slice slice = make_slice(lanes.place_alone(times.start, times.end), type, times.start, times.end,
                           external_id);
  slice.args.add(Key::Correlation, launch.correlation);
  return slice;
}

}  // namespace

// Kineto's name has the blank at the end.
GpuTracks::Stream::Stream(Canvas& canvas, TrackSet& tracks, uint32_t id)
    : lanes(tracks, id, fmt::format("stream {} ", id), id),
      annotations(canvas, lanes.first()),
      queue(Counter(
          canvas, tracks.add_counter(fmt::format("Queue depth (stream {})", id), "operations"))) {}

GpuTracks::Gpu& GpuTracks::gpu(uint32_t device) {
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

GpuTracks::Stream& GpuTracks::enqueue(const WorkEvent& work) {
  Gpu& owner = gpu(work.record.device);
  const uint32_t id = work.record.stream;
  Stream& stream = owner.streams.try_emplace(id, canvas_, owner.tracks, id).first->second;
  if (work.launch.call != nullptr) stream.queue.add(work.launched(), work.times.start);
  return stream;
}

void GpuTracks::count_bandwidth(const WorkEvent& work) {
  const double bandwidth = work.copy != nullptr ? bandwidth_of(work) : 0;
  if (bandwidth == 0) return;
  Gpu& owner = gpu(work.record.device);
  const CopyDirection direction = work.copy->direction;
  auto counter = owner.bandwidth.find(direction);
  if (counter == owner.bandwidth.end()) {
    const std::string name =
        fmt::format("Copy bandwidth ({})", name_in(kCopyDirectionNames, direction));
    counter = owner.bandwidth
                  .try_emplace(direction, Counter(canvas_, owner.tracks.add_counter(name, "GB/s")))
                  .first;
  }
  counter->second.add(work.times.start, work.times.end, bandwidth);
}

void GpuTracks::count(const WorkEvent& work) {
  enqueue(work);
  count_bandwidth(work);
}

const Details& GpuTracks::range_details(Stream& stream, const Annotation& range) {
  const auto* last = find_arg<std::string>(stream.range.args, "range");
  if (last == nullptr || *last != range.name) stream.range = {{{"range", range.name}}, {}};
  return stream.range;
}

void GpuTracks::add(const WorkEvent& work) {
  Stream& stream = enqueue(work);
  Slice slice = slice_on(stream.lanes, slice_type_of(work, process_), work.times, work.external_id,
                         work.launch);
  if (work.step != kNoStep) slice.args.add(Key::Step, work.step);
  add_launcher(work, slice);
  if (work.ranges && !process_.is_imported()) slice.add(range_details(stream, *work.ranges));
  slice.args.add(Key::GraphNode, static_cast<int64_t>(work.record.graph_node));
  if (const double bandwidth = bandwidth_of(work); bandwidth != 0)
    slice.args.add_bandwidth(bandwidth);
  const RecentCall* call = work.launch.call;
  stream.annotations.cover(work.ranges, call != nullptr ? call->thread : 0,
                           call != nullptr ? call->start : 0, slice);
  arrows_.write(slice, work.launch);
  count_bandwidth(work);
}

void GpuTracks::add(const WaitEvent& wait) {
  const Sync& sync = wait.record;
  // A wait spans the work that it waits for, so it cannot share that work's track.
  Gpu& owner = gpu(wait.device);
  auto lanes = owner.waits.find(sync.stream);
  if (lanes == owner.waits.end()) {
    const bool has_stream = sync.stream != kNoId;
    lanes = owner.waits
                .try_emplace(sync.stream, owner.tracks, kWaitTrackOffset + sync.stream,
                             has_stream ? fmt::format("stream {} (sync)", sync.stream) : "sync",
                             has_stream ? sync.stream : 0)
                .first;
  }
  Slice slice =
      slice_on(lanes->second, slice_type_of(wait), wait.times, sync.external_id, wait.launch);
  if (wait.is_for_event()) {
    slice.args.add(Key::WaitOnStream, wait.awaited ? int64_t{wait.awaited->stream} : -1);
    slice.args.add(Key::WaitOnRecord, wait.awaited ? wait.awaited->correlation : -1);
    slice.args.add(Key::WaitOnEvent, sync.event == kNoId ? -1 : int64_t{sync.event});
  }
  arrows_.write(slice, wait.launch);
}

void GpuTracks::add(const CounterEvent& sample) {
  Gpu& owner = gpu(sample.device);
  owner.counters.set(sample, canvas_, owner.tracks);
}

void GpuTracks::close_annotations() {
  for (auto& [device, owner] : gpus_) {
    for (auto& [id, stream] : owner.streams) stream.annotations.close_all();
  }
}

void GpuTracks::finish() {
  close_annotations();
  for (auto& [device, owner] : gpus_) {
    for (auto& [id, stream] : owner.streams) stream.queue.finish();
    for (auto& [direction, counter] : owner.bandwidth) counter.finish();
    owner.counters.flush();
  }
}

}  // namespace gputape
