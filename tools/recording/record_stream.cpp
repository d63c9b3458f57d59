#include "tools/recording/record_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/units.hpp"

namespace gputape {
namespace {

constexpr size_t kMemoryBudget = 48'000'000;
// How far around a selection launches and queued work are looked for.
constexpr Nanoseconds kMargin = 10 * kSecond;

}  // namespace

RecordStream::RecordStream(const ProcessRecording& process, Nanoseconds base_time,
                           const Selection& selection, ReadStats& stats, OnLoad on_first_load)
    : process_(process),
      base_time_(base_time),
      selection_(selection),
      stats_(stats),
      on_first_load_(std::move(on_first_load)),
      memory_budget_(kMemoryBudget) {
  selection.is_of_new_blocks() ? choose_new_blocks() : choose_blocks(selection.bounds());
}

// The ranges that the last block lists as open can have begun at any time.
Nanoseconds RecordStream::first_time(const BlockEntry& entry) const {
  return entry.has_times() && &entry != &process_.blocks.back() ? entry.first - base_time_ : 0;
}

void RecordStream::choose_blocks(Span span) {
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
  for (const BlockEntry* entry : unopened_) records_to_read_ += entry->header.records;
  std::ranges::sort(unopened_, std::greater(), place_in_order());
  std::ranges::sort(later_, {}, place_in_order());
  add_margin_after(span.end);
}

// The later blocks have the ranges and calls that ended later, and the earlier ones the launches.
void RecordStream::choose_new_blocks() {
  uint64_t earlier_records = 0;
  size_t new_blocks = 0;
  for (auto entry = process_.blocks.rbegin();
       entry != process_.blocks.rend() && earlier_records < NewBlocks::kRecordsOfContext; ++entry) {
    const bool is_new = entry->header.sequence >= selection_.first_new_block();
    earlier_records += is_new ? 0 : entry->header.records;
    new_blocks += is_new ? 1 : 0;
    unopened_.push_back(&*entry);
    records_to_read_ += entry->header.records;
  }
  // Beside more, the context costs little.
  constexpr size_t kMostBlocksAhead = 4;
  if (earlier_records != 0 && new_blocks <= kMostBlocksAhead)
    look_ahead(std::span(unopened_).first(new_blocks));
  std::ranges::sort(unopened_, std::greater(), place_in_order());
}

// Most of the context is launches whose work it has too, and joining those again would double the
// cost of following a job.
void RecordStream::look_ahead(std::span<const BlockEntry* const> new_blocks) {
  // For the work that the first new waits are for.
  constexpr uint32_t kSpareIds = 2048;
  uint32_t oldest = UINT32_MAX;
  for (const BlockEntry* entry : new_blocks) {
    const segment::DecodedBlock* block = nullptr;
    try {
      block = &ahead_.peek(*entry);
    } catch (const segment::DamagedBlock&) {
      return;  // load() reports it.
    }
    block->for_each_table([&]<class Record>(const segment::Table<Record>& table) {
      if constexpr (requires(Record record) { record.correlation; }) {
        for (size_t row = 0; row < table.size(); ++row) {
          if (const uint32_t id = table[row].correlation; id != 0) oldest = std::min(oldest, id);
        }
      }
    });
  }
  if (oldest != UINT32_MAX) oldest_of_context_ = oldest - std::min(oldest, kSpareIds);
}

void RecordStream::extend_to(Nanoseconds time) {
  // Far less than the margin, so that most records need no search.
  read_past_ = time + kMillisecond;
  if (later_chosen_ != later_.size() && this->time() <= first_time(*later_[later_chosen_]))
    add_margin_after(time);
}

void RecordStream::add_margin_after(Nanoseconds time) {
  const auto first_of = [&](const BlockEntry* entry) { return first_time(*entry); };
  auto end = std::ranges::lower_bound(later_, time, {}, first_of);
  for (uint64_t records = 0;
       end != later_.end() && records < kRecordsInMargin && first_of(*end) - time < kMargin; ++end)
    records += (*end)->header.records;
  for (; later_.begin() + static_cast<ptrdiff_t>(later_chosen_) < end; ++later_chosen_) {
    const BlockEntry* entry = later_[later_chosen_];
    records_to_read_ += entry->header.records;
    unopened_.insert(std::ranges::upper_bound(unopened_, place_in_order()(entry), std::greater(),
                                              place_in_order()),
                     entry);
  }
}

Nanoseconds RecordStream::time() const {
  return std::min(active_.empty() ? segment::kMaxTime : active_.front().next.start,
                  unopened_.empty() ? segment::kMaxTime : first_time(*unopened_.back()));
}

bool RecordStream::prepare() {
  while (true) {
    if (!unopened_.empty() &&
        (active_.empty() || first_time(*unopened_.back()) <= active_.front().next.start + 1)) {
      open(*unopened_.back());
      unopened_.pop_back();
      // A follower has many processes and few blocks of each, and is meant to keep to one core.
      if (!unopened_.empty() && !selection_.is_of_new_blocks()) ahead_.start(*unopened_.back());
    } else if (active_.empty()) {
      return false;
    } else if (active_.front().block) {
      return true;
    } else {
      // So many blocks overlap that evicting them costs more than it saves.
      if (++reloads_ > 2 * opened_) {
        memory_budget_ *= 2;
        reloads_ = 0;
      }
      ReadStats counted_before;
      make_room();
      if (!load(active_.front(), counted_before)) {
        std::ranges::move(counted_before.flaws, std::back_inserter(stats_.flaws));
        std::ranges::move(counted_before.holes, std::back_inserter(stats_.holes));
        std::ranges::pop_heap(active_, is_later);
        active_.pop_back();
      }
    }
  }
}

void RecordStream::advance() {
  ++records_read_;
  Cursor& front = active_.front();
  if (++front.position == front.block->items.size()) {
    memory_ -= front.memory;
    std::ranges::pop_heap(active_, is_later);
    active_.pop_back();
    return;
  }
  front.next = front.block->items[front.position];
  // Mostly the same block goes on, and this ends at once.
  for (size_t at = 0, child = 1; child < active_.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < active_.size() && is_later(active_[child], active_[child + 1])) ++child;
    if (!is_later(active_[at], active_[child])) break;
    std::swap(active_[at], active_[child]);
  }
}

void RecordStream::open(const BlockEntry& entry) {
  ++opened_;
  make_room();
  Cursor cursor{{}, 0, &entry, nullptr, 0};
  ReadStats counted_at_another_time;
  const bool has_items =
      load(cursor, selection_.is_context(entry) ? counted_at_another_time : stats_);
  if (cursor.block) on_first_load_(*cursor.block->records);
  if (!has_items) return;
  active_.push_back(std::move(cursor));
  std::ranges::push_heap(active_, is_later);
}

// A block with one very old record, such as a range that spans the run, is opened early and then
// not needed for a long time.
void RecordStream::make_room() {
  while (memory_ > memory_budget_) {
    Cursor* latest = nullptr;
    for (Cursor& cursor : active_) {
      if (cursor.block && (latest == nullptr || is_later(cursor, *latest))) latest = &cursor;
    }
    if (latest == nullptr) return;
    latest->block.reset();
    memory_ -= latest->memory;
  }
}

// False if it has no item at the cursor's position.
bool RecordStream::load(Cursor& cursor, ReadStats& stats) {
  const BlockEntry& entry = *cursor.entry;
  std::unique_ptr<segment::DecodedBlock> decoded;
  try {
    decoded = ahead_.take(entry);
  } catch (const segment::DamagedBlock& error) {
    stats.flaws.push_back(fmt::format("{} has a block that cannot be read ({})",
                                      process_.files[entry.file], error.what()));
    stats.holes.push_back({Hole::Cause::Damaged, entry.header.records, {entry.first, entry.last}});
    return false;
  }
  const bool is_context = selection_.is_context(entry);
  cursor.block = std::make_shared<LoadedBlock>(std::move(decoded), entry, process_, base_time_,
                                               is_context ? oldest_of_context_ : 0, stats);
  cursor.block->is_context = is_context;
  if (cursor.position >= cursor.block->items.size()) return false;
  cursor.next = cursor.block->items[cursor.position];
  cursor.memory = cursor.block->memory();
  memory_ += cursor.memory;
  return true;
}

}  // namespace gputape
