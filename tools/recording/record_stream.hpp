#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tools/recording/blocks_ahead.hpp"
#include "tools/recording/loaded_block.hpp"
#include "tools/recording/read_stats.hpp"
#include "tools/recording/recording.hpp"
#include "tools/recording/selection.hpp"

namespace gputape {

// How many records before a selection are read for the launches of its GPU work, and likewise
// after.
constexpr uint64_t kRecordsInMargin = 200'000;

// The timed records of one process in order of their start, in whatever order they were written.
// A block is decoded when the stream reaches the first time in its header, so memory holds only
// the blocks that overlap the present.
class RecordStream {
 public:
  using OnLoad = std::function<void(const segment::DecodedBlock&)>;

  // Reads the blocks that overlap the selection, and some around it for the launches of its GPU
  // work.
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
    if (time > read_past_) extend_to(time);
  }

  [[nodiscard]] uint64_t records_to_read() const { return records_to_read_; }
  [[nodiscard]] uint64_t records_read() const { return records_read_; }
  // Whether it has all that the process recorded up to the span.
  [[nodiscard]] bool starts_at_beginning() const { return starts_at_beginning_; }
  [[nodiscard]] bool skips_earlier_blocks() const { return skips_earlier_blocks_; }

 private:
  struct Cursor {
    Item next;
    size_t position;
    const BlockEntry* entry;
    std::shared_ptr<LoadedBlock> block;  // Null while it is evicted.
    size_t memory;
  };

  static bool is_later(const Cursor& one, const Cursor& other) { return other.next < one.next; }

  void choose_blocks(Span span);
  void choose_new_blocks();
  void look_ahead(std::span<const BlockEntry* const> new_blocks);
  void extend_to(Nanoseconds time);
  void add_margin_after(Nanoseconds time);
  [[nodiscard]] Nanoseconds first_time(const BlockEntry& entry) const;
  [[nodiscard]] auto place_in_order() const {
    return [this](const BlockEntry* entry) { return std::pair(first_time(*entry), entry); };
  }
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
  std::vector<const BlockEntry*> unopened_;  // The earliest is last.
  std::vector<Cursor> active_;               // A heap with the earliest in front.
  std::vector<const BlockEntry*> later_;     // Than the span, the earliest first.
  BlocksAhead ahead_{process_};
  uint32_t oldest_of_context_ = 0;  // Calls and work with lower IDs are left out of context blocks.
  size_t later_chosen_ = 0;
  Nanoseconds read_past_ = 0;
  size_t memory_ = 0;
  size_t memory_budget_;
  uint64_t opened_ = 0;
  uint64_t reloads_ = 0;
  uint64_t records_to_read_ = 0;
  uint64_t records_read_ = 0;
  bool starts_at_beginning_ = false;
  bool skips_earlier_blocks_ = false;
};

}  // namespace gputape
