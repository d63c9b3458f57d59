#include "tools/recording/record_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/units.hpp"

namespace gputape {
namespace {

constexpr size_t kMemoryBudget = 48'000'000;
// How far around a selection launches and queued work are looked for.
constexpr Nanoseconds kMargin = 10 * kSecond;

template <class Record>
uint16_t rank_of(const segment::Table<Record>& table, size_t row) {
  if constexpr (std::derived_from<Record, Range>) return std::same_as<Record, OpenRange> ? 0 : 1;
  if constexpr (std::same_as<Record, Call>)
    return table.entry(row).layer == CallLayer::Runtime ? 2 : 3;
  return 4 + Record::kKind;
}

// Records come nearly in order, or in a few runs that are, which a merge of the runs makes use of.
void sort_items(std::vector<Item>& items) {
  std::vector<size_t> bounds = {0};
  for (size_t at = 1; at < items.size(); ++at) {
    if (items[at] < items[at - 1]) bounds.push_back(at);
  }
  bounds.push_back(items.size());
  std::vector<Item> merged(bounds.size() > 2 ? items.size() : 0);
  while (bounds.size() > 2) {
    size_t runs = 0;
    for (size_t run = 0; run + 1 < bounds.size(); run += 2) {
      const Item* middle = items.data() + bounds[run + 1];
      const Item* end = items.data() + bounds[std::min(run + 2, bounds.size() - 1)];
      std::merge<const Item*>(items.data() + bounds[run], middle, middle, end,
                              merged.data() + bounds[run]);
      bounds[runs++] = bounds[run];
    }
    bounds.resize(runs);
    bounds.push_back(items.size());
    items.swap(merged);
  }
}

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
  auto block = std::make_shared<LoadedBlock>();
  try {
    block->records = ahead_.take(entry);
  } catch (const segment::DamagedBlock& error) {
    stats.flaws.push_back(fmt::format("{} has a block that cannot be read ({})",
                                      process_.files[entry.file], error.what()));
    stats.holes.push_back({Hole::Cause::Damaged, entry.header.records, {entry.first, entry.last}});
    return false;
  }
  block->records_before = entry.header.records_before;
  block->is_context = selection_.is_context(entry);
  block->records->for_each<Frame>([&](const Frame& frame) { block->frames[frame.id] = frame; });
  if (process_.facts_block && !block->frames.empty())
    process_.facts_block->for_each<Frame>(
        [&](const Frame& renamed) { block->frames[renamed.id] = renamed; });
  stats.unknown_records += block->records->unknown_records();
  block->records->for_each<Loss>(
      [&](const Loss& loss) { stats.losses[loss.reason] += loss.count; });

  // What the reader derives from an entry is several times the size of its record.
  constexpr size_t kBytesPerDerivedEntry = 512;
  size_t entries = 0;
  const uint32_t oldest = block->is_context ? oldest_of_context_ : 0;
  size_t item_count = 0;
  block->items.reserve(entry.header.records);
  block->records->for_each_table([&]<class Record>(const segment::Table<Record>& table) {
    if constexpr (TimedRecord<Record>) {
      if (std::same_as<Record, OpenRange> && &entry != &process_.blocks.back()) return;
      if (kIsActivity<Record> && table.size() != 0)
        stats.records_of_kind[Record::kKind] += table.size();
      entries += table.entry_count();
      block->items.resize(item_count + table.size());
      for (size_t row = 0; row < table.size(); ++row) {
        if constexpr (std::same_as<Record, Call> || std::same_as<Record, Kernel> ||
                      std::same_as<Record, Copy> || std::same_as<Record, Memset>) {
          if (oldest != 0 && table[row].correlation < oldest) continue;
        }
        const Timed& times = table.times(row);
        Nanoseconds start = process_.unix_time(times.start, entry) - base_time_;
        Nanoseconds end = process_.unix_time(times.end, entry) - base_time_;
        if (!times.has_times() || start < 0 || end < start) {
          if (kIsActivity<Record> && !std::same_as<Record, EventRecord>) ++stats.untimed;
          continue;
        }
        // Ahead of a wait with the same time.
        if (std::same_as<Record, EventRecord>) end = --start;
        block->items[item_count++] = {start, end, static_cast<uint32_t>(row), Record::kKind,
                                      rank_of(table, row)};
      }
    }
  });
  block->items.resize(item_count);
  sort_items(block->items);
  cursor.block = std::move(block);
  if (cursor.position >= cursor.block->items.size()) return false;
  cursor.next = cursor.block->items[cursor.position];
  cursor.memory = cursor.block->records->memory() + cursor.block->items.size() * sizeof(Item) +
                  (entries + cursor.block->frames.size()) * kBytesPerDerivedEntry;
  memory_ += cursor.memory;
  return true;
}

}  // namespace gputape
