#pragma once

#include <vector>

#include "tools/recording/blocks_ahead.hpp"
#include "tools/recording/selection.hpp"

namespace gputape {

// The blocks of a process that a selection needs, in order of their first time: those that overlap
// it, and some around it for the launches of its GPU work.
class BlockQueue {
 public:
  BlockQueue(const ProcessRecording& process, Nanoseconds base_time, const Selection& selection);

  [[nodiscard]] bool empty() const { return unopened_.empty(); }
  [[nodiscard]] const BlockEntry& front() const { return *unopened_.back(); }
  void pop() { unopened_.pop_back(); }
  // No record of its blocks starts before this.
  [[nodiscard]] Nanoseconds time() const {
    return empty() ? segment::kMaxTime : first_time(front());
  }

  // Adds the blocks up to `time` and some way beyond, unless the reader's `present` has passed the
  // first of them.
  void extend_to(Nanoseconds time, Nanoseconds present);
  // Calls and work with lower IDs need not be read from the blocks of a follower's context.
  [[nodiscard]] uint32_t oldest_id_of_context(BlocksAhead& ahead) const;

  // Of all the blocks that it has held.
  [[nodiscard]] uint64_t records() const { return records_; }
  // Whether it has all that the process recorded up to the span.
  [[nodiscard]] bool starts_at_beginning() const { return starts_at_beginning_; }
  [[nodiscard]] bool skips_earlier_blocks() const { return skips_earlier_blocks_; }

 private:
  void choose_blocks(Span span);
  void choose_new_blocks(uint64_t first_new_block);
  void add_margin_after(Nanoseconds time);
  // The ranges that the last block lists as open can have begun at any time.
  [[nodiscard]] Nanoseconds first_time(const BlockEntry& entry) const {
    return entry.has_times() && &entry != &process_.blocks.back() ? entry.first - base_time_ : 0;
  }
  [[nodiscard]] auto place_in_order() const {
    return [this](const BlockEntry* entry) { return std::pair(first_time(*entry), entry); };
  }

  const ProcessRecording& process_;
  const Nanoseconds base_time_;
  std::vector<const BlockEntry*> unopened_;        // The earliest is last.
  std::vector<const BlockEntry*> later_;           // Than the span, the earliest first.
  std::vector<const BlockEntry*> few_new_blocks_;  // Empty unless the context is worth trimming.
  size_t later_chosen_ = 0;
  uint64_t records_ = 0;
  bool starts_at_beginning_ = false;
  bool skips_earlier_blocks_ = false;
};

}  // namespace gputape
