#include "tools/recording/block_queue.hpp"

#include <algorithm>

#include "common/units.hpp"

namespace gputape {
namespace {

// How far around a selection launches and queued work are looked for.
constexpr Nanoseconds kMargin = 10 * kSecond;
// How many records before a selection are read for the launches of its GPU work, and likewise
// after.
constexpr uint64_t kRecordsInMargin = 200'000;

}  // namespace

BlockQueue::BlockQueue(const ProcessRecording& process, Nanoseconds base_time,
                       const Selection& selection)
    : process_(process), base_time_(base_time) {
  selection.is_of_new_blocks() ? choose_new_blocks(selection.first_new_block())
                               : choose_blocks(selection.bounds());
}

void BlockQueue::choose_blocks(Span span) {
  const bool is_everything = span.start == 0 && span.end == segment::kMaxTime;
  std::vector<const BlockEntry*> before;
  for (const BlockEntry& entry : process_.blocks) {
    const Nanoseconds first = entry.first - base_time_;
    const Nanoseconds last = entry.last - base_time_;
    if (is_everything || &entry == &process_.blocks.back() ||
        (entry.has_times() && first < span.end && last >= span.start)) {
      unopened_.push_back(&entry);
    } else if (entry.has_times()) {
      (last < span.start ? before : later_).push_back(&entry);
    }
  }
  std::ranges::reverse(before);
  for (uint64_t records = 0; const BlockEntry* entry : before) {
    if (records >= kRecordsInMargin || span.start - (entry->last - base_time_) >= kMargin) {
      skips_earlier_blocks_ = true;
    } else {
      records += entry->header.records;
      unopened_.push_back(entry);
    }
  }
  starts_at_beginning_ = span.start == 0 && process_.holes.empty();
  for (const BlockEntry* entry : unopened_) records_ += entry->header.records;
  std::ranges::sort(unopened_, std::greater(), place_in_order());
  std::ranges::sort(later_, {}, place_in_order());
  add_margin_after(span.end);
}

// The later blocks have the ranges and calls that ended later, and the earlier ones the launches.
void BlockQueue::choose_new_blocks(uint64_t first_new_block) {
  uint64_t earlier_records = 0;
  ptrdiff_t new_blocks = 0;
  for (auto entry = process_.blocks.rbegin();
       entry != process_.blocks.rend() && earlier_records < NewBlocks::kRecordsOfContext; ++entry) {
    const bool is_new = entry->header.sequence >= first_new_block;
    earlier_records += is_new ? 0 : entry->header.records;
    new_blocks += is_new ? 1 : 0;
    unopened_.push_back(&*entry);
    records_ += entry->header.records;
  }
  // Beside more, the context costs little.
  constexpr ptrdiff_t kMostBlocksAhead = 4;
  if (earlier_records != 0 && new_blocks <= kMostBlocksAhead)
    few_new_blocks_.assign(unopened_.begin(), unopened_.begin() + new_blocks);
  std::ranges::sort(unopened_, std::greater(), place_in_order());
}

// Most of the context is launches whose work it has too, and joining those again would double the
// cost of following a job.
uint32_t BlockQueue::oldest_id_of_context(BlocksAhead& ahead) const {
  // For the work that the first new waits are for.
  constexpr uint32_t kSpareIds = 2048;
  uint32_t oldest = UINT32_MAX;
  for (const BlockEntry* entry : few_new_blocks_) {
    const segment::DecodedBlock* block = nullptr;
    try {
      block = &ahead.peek(*entry);
    } catch (const segment::DamagedBlock&) {
      return 0;  // It is reported when its turn comes.
    }
    block->for_each_table([&]<class Record>(const segment::Table<Record>& table) {
      if constexpr (requires(Record record) { record.correlation; }) {
        for (size_t row = 0; row < table.size(); ++row) {
          if (const uint32_t id = table[row].correlation; id != 0) oldest = std::min(oldest, id);
        }
      }
    });
  }
  return oldest == UINT32_MAX ? 0 : oldest - std::min(oldest, kSpareIds);
}

void BlockQueue::extend_to(Nanoseconds time, Nanoseconds present) {
  if (later_chosen_ != later_.size() && present <= first_time(*later_[later_chosen_]))
    add_margin_after(time);
}

void BlockQueue::add_margin_after(Nanoseconds time) {
  const auto first_of = [&](const BlockEntry* entry) { return first_time(*entry); };
  auto end = std::ranges::lower_bound(later_, time, {}, first_of);
  for (uint64_t records = 0;
       end != later_.end() && records < kRecordsInMargin && first_of(*end) - time < kMargin; ++end)
    records += (*end)->header.records;
  for (; later_.begin() + static_cast<ptrdiff_t>(later_chosen_) < end; ++later_chosen_) {
    const BlockEntry* entry = later_[later_chosen_];
    records_ += entry->header.records;
    unopened_.insert(std::ranges::upper_bound(unopened_, place_in_order()(entry), std::greater(),
                                              place_in_order()),
                     entry);
  }
}

}  // namespace gputape
