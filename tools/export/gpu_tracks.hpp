#pragma once

#include <map>
#include "tools/export/arrows.hpp"
#include "tools/export/counters.hpp"
#include "tools/export/derived_counters.hpp"
#include "tools/export/lanes.hpp"
#include "tools/export/stream_annotations.hpp"

namespace gputape {

// Draws what one process had its GPUs do.
class GpuTracks {
 public:
  GpuTracks(const ProcessRecording& process, Canvas& canvas, LaunchArrows& arrows)
      : process_(process), canvas_(canvas), arrows_(arrows) {}

  void add(const WorkEvent& work);
  // To the counters alone.
  void count(const WorkEvent& work);
  void add(const WaitEvent& wait);
  void add(const CounterEvent& sample);

  // Before the canvas moves on to another writer.
  void close_annotations();
  void finish();

 private:
  struct Stream {
    Stream(Canvas& canvas, TrackSet& tracks, uint32_t id);

    Lanes lanes;
    StreamAnnotations annotations;
    QueueDepth queue;
    Details range;  // The argument that names the innermost range of the last operation.
  };

  struct Gpu {
    explicit Gpu(TrackGroup group) : tracks(std::move(group)) {}

    TrackSet tracks;
    std::map<uint32_t, Stream> streams;
    std::map<uint32_t, Lanes> waits;  // By stream.
    std::map<CopyDirection, Bandwidth> bandwidth;
    NamedCounters counters;
  };

  Gpu& gpu(uint32_t device);
  Stream& enqueue(const WorkEvent& work);
  void count_bandwidth(const WorkEvent& work);
  static const Details& range_details(Stream& stream, const Annotation& range);

  const ProcessRecording& process_;
  Canvas& canvas_;
  LaunchArrows& arrows_;
  std::map<uint32_t, Gpu> gpus_;
};

}  // namespace gputape
