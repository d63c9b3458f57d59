#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "tools/io/memo.hpp"
#include "tools/recording/read_stats.hpp"
#include "tools/recording/recording.hpp"

namespace gputape {

// Where a record is in its block, and when it is on the timeline.
struct Item {
  Nanoseconds start;
  Nanoseconds end;
  uint32_t row;
  uint16_t kind;
  uint16_t rank;  // Orders records with equal times, outermost first.

  bool operator<(const Item& other) const {
    if (start != other.start) return start < other.start;
    if (end != other.end) return end > other.end;
    return rank != other.rank ? rank < other.rank : row < other.row;
  }
};

// A decoded block, with its timed records in order.
struct LoadedBlock {
  // Counts its records and losses in `stats`. Calls and work with an ID below `oldest_id` get no
  // item.
  LoadedBlock(std::unique_ptr<segment::DecodedBlock> decoded, const BlockEntry& entry,
              const ProcessRecording& process, Nanoseconds base_time, uint32_t oldest_id,
              ReadStats& stats);

  // With what a reader derives from it.
  [[nodiscard]] size_t memory() const;

  template <class Record>
  [[nodiscard]] Record record(const Item& item) const {
    return records->table<Record>()[item.row];
  }

  std::unique_ptr<segment::DecodedBlock> records;
  uint64_t records_before = 0;
  bool is_context = false;  // See Selection::is_context().
  std::vector<Item> items;  // Sorted.
  std::unordered_map<FrameId, Frame> frames;
  Memo memo;
};

}  // namespace gputape
