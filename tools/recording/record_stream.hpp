#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/units.hpp"
#include "tools/recording/block_queue.hpp"
#include "tools/recording/loaded_block.hpp"
#include "tools/recording/read_stats.hpp"
#include "tools/recording/recording.hpp"
#include "tools/recording/selection.hpp"

namespace gputape {

// The timed records of one process in order of their start, in whatever order they were written.
// A block is decoded when the stream reaches the first time in its header, so memory holds only
// the blocks that overlap the present.
class RecordStream {
 public:
  using OnLoad = std::function<void(const segment::DecodedBlock&)>;

  RecordStream(const ProcessRecording& process, Nanoseconds base_time, const Selection& selection,
               ReadStats& stats, OnLoad on_first_load);

  // No later record starts before this.
  [[nodiscard]] Nanoseconds time() const;

  // Calls use(block, item) for the next record. False at the end.
  bool next(auto use) {
    if (!prepare()) return false;
    Cursor& cursor = active_.front();
    use(cursor.block, cursor.next);
    advance();
    return true;
  }

  // Also reads up to this time and some way beyond, unless the stream has passed what it left out.
  void read_past(Nanoseconds time) {
    if (time <= read_past_) return;
    // Far less than the queue's margin, so that most records need no search.
    read_past_ = time + kMillisecond;
    blocks_.extend_to(time, this->time());
  }

  [[nodiscard]] const BlockQueue& blocks() const { return blocks_; }
  [[nodiscard]] uint64_t records_read() const { return records_read_; }

 private:
  struct Cursor {
    Item next;
    size_t position;
    const BlockEntry* entry;
    std::shared_ptr<LoadedBlock> block;  // Null while it is evicted.
    size_t memory;
  };

  static bool is_later(const Cursor& one, const Cursor& other) { return other.next < one.next; }

  bool prepare();
  void advance();
  void open(const BlockEntry& entry);
  bool load(Cursor& cursor, ReadStats& stats);
  void make_room();

  const ProcessRecording& process_;
  const Nanoseconds base_time_;
  const Selection& selection_;
  ReadStats& stats_;
  OnLoad on_first_load_;
  BlockQueue blocks_;
  std::vector<Cursor> active_;  // A heap with the earliest in front.
  BlocksAhead ahead_{process_};
  const uint32_t oldest_of_context_ = blocks_.oldest_id_of_context(ahead_);
  Nanoseconds read_past_ = 0;
  size_t memory_ = 0;
  size_t memory_budget_;
  uint64_t opened_ = 0;
  uint64_t reloads_ = 0;
  uint64_t records_read_ = 0;
};

}  // namespace gputape
