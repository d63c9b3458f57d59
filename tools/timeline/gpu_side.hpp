#pragma once

#include <map>
#include <optional>

#include "tools/timeline/annotations.hpp"
#include "tools/timeline/counters.hpp"
#include "tools/timeline/demangler.hpp"
#include "tools/timeline/event_history.hpp"
#include "tools/timeline/lanes.hpp"
#include "tools/timeline/recent_calls.hpp"
#include "tools/timeline/record_stream.hpp"

namespace gputape {

// Draws what one process had its GPUs do. `call` is the call with the record's correlation ID, or
// null if the recording has none.
class GpuSide {
 public:
  GpuSide(const ProcessRecording& process, Canvas& canvas, Tally& tally, bool starts_at_beginning);

  void add(const Kernel& kernel, LoadedBlock::Derived& derived, const Item& item, RecentCall* call);
  void add(const Copy& copy, LoadedBlock::Derived& derived, const Item& item, RecentCall* call);
  void add(const Memset& memset, LoadedBlock::Derived& derived, const Item& item, RecentCall* call);
  void add(const Sync& sync, LoadedBlock::Derived& derived, const Item& item, RecentCall* call);
  void add(const EventRecord& record) { events_.add(record); }
  void add(const Allocation& allocation, const Item& item);

  // Before the canvas moves on to another writer.
  void close_annotations();
  void finish();

 private:
  struct Stream {
    Stream(Canvas& canvas, TrackSet& tracks, uint32_t id);

    Lanes lanes;
    StreamAnnotations annotations;
    QueueDepth queue;
  };

  struct Gpu {
    explicit Gpu(TrackGroup group) : tracks(std::move(group)) {}

    TrackSet tracks;
    std::map<uint32_t, Stream> streams;
    std::map<uint32_t, Lanes> waits;  // By stream.
    std::map<CopyDirection, Bandwidth> bandwidth;
    std::optional<Counter> memory;
    uint64_t memory_in_use = 0;
  };

  Gpu& gpu(uint32_t device);
  Stream& stream_of(const GpuWork& work);
  void add_work(const GpuWork& work, const Shape& shape, const Item& item, RecentCall* call,
                std::optional<double> bandwidth = {});
  void write_with_arrow(Slice& slice, RecentCall* call);

  const ProcessRecording& process_;
  Canvas& canvas_;
  Tally& tally_;
  const bool starts_at_beginning_;
  const bool has_calls_;
  const bool leaves_out_queries_;
  std::map<uint32_t, Gpu> gpus_;
  EventHistory events_;
  Demangler demangler_;
};

}  // namespace gputape
