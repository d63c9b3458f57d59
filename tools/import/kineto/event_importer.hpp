#pragma once

#include <functional>
#include <map>

#include "tools/import/kineto/event.hpp"
#include "tools/import/kineto/omissions.hpp"
#include "tools/import/kineto/tracks.hpp"
#include "writers/segment/block_encoder.hpp"

namespace gputape::kineto {

using BlockSink = std::function<void(segment::SealedBlock)>;

// Turns events into records, and hands those on in blocks.
class EventImporter {
 public:
  EventImporter(Tracks& tracks, Omissions& omissions, BlockSink sink);

  void set_knows_devices(bool knows) { knows_devices_ = knows; }
  // Takes the event's args apart. Throws BadInput.
  void add(Event& event);
  // Adds what is known only at the end, and hands on the last block.
  void finish();

  [[nodiscard]] uint64_t records() const { return records_; }
  // 0 if no record has a time.
  [[nodiscard]] Nanoseconds earliest() const { return earliest_; }
  [[nodiscard]] const std::map<uint32_t, uint32_t>& device_of_context() const {
    return device_of_context_;
  }

 private:
  void add_span(Event& event);
  void add_instant(Event& event);
  void add_flow(const Event& event);
  void add_sample(Event& event);
  void add_call(Event& event, CallLayer layer);
  void add_gpu_work(Event& event, auto work);
  void add_sync(Event& event);
  void add_event_record(Event& event);
  void add_overhead(Event& event);
  void add_range(Event& event, RangeKind kind);

  void note_context(uint32_t context, uint32_t device);
  template <class Record>
  void store(const Record& record);
  void seal();

  Tracks& tracks_;
  Omissions& omissions_;
  BlockSink sink_;
  segment::BlockEncoder encoder_;
  bool holds_step_ = false;  // Of the block being built.
  std::map<uint32_t, uint32_t> device_of_context_;
  std::map<uint32_t, int64_t> memory_in_use_;  // By device.
  uint64_t records_ = 0;
  Nanoseconds earliest_ = 0;
  bool knows_devices_ = false;
};

}  // namespace gputape::kineto
