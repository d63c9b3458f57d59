#include "tools/recording/loaded_block.hpp"

#include <algorithm>

namespace gputape {
namespace {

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

LoadedBlock::LoadedBlock(std::unique_ptr<segment::DecodedBlock> decoded, const BlockEntry& entry,
                         const ProcessRecording& process, Nanoseconds base_time, uint32_t oldest_id,
                         ReadStats& stats)
    : records(std::move(decoded)), records_before(entry.header.records_before) {
  records->for_each<Frame>([&](const Frame& frame) { frames[frame.id] = frame; });
  if (process.facts_block && !frames.empty())
    process.facts_block->for_each<Frame>(
        [&](const Frame& renamed) { frames[renamed.id] = renamed; });
  stats.unknown_records += records->unknown_records();
  records->for_each<Loss>([&](const Loss& loss) { stats.losses[loss.reason] += loss.count; });

  size_t item_count = 0;
  items.reserve(entry.header.records);
  records->for_each_table([&]<class Record>(const segment::Table<Record>& table) {
    if constexpr (TimedRecord<Record>) {
      if (std::same_as<Record, OpenRange> && &entry != &process.blocks.back()) return;
      if (kIsActivity<Record> && table.size() != 0)
        stats.records_of_kind[Record::kKind] += table.size();
      items.resize(item_count + table.size());
      for (size_t row = 0; row < table.size(); ++row) {
        if constexpr (std::same_as<Record, Call> || std::same_as<Record, Kernel> ||
                      std::same_as<Record, Copy> || std::same_as<Record, Memset>) {
          if (oldest_id != 0 && table[row].correlation < oldest_id) continue;
        }
        const Timed& times = table.times(row);
        Nanoseconds start = process.unix_time(times.start, entry) - base_time;
        Nanoseconds end = process.unix_time(times.end, entry) - base_time;
        if (!times.has_times() || start < 0 || end < start) {
          if (kIsActivity<Record> && !std::same_as<Record, EventRecord>) ++stats.untimed;
          continue;
        }
        // Ahead of a wait with the same time.
        if (std::same_as<Record, EventRecord>) end = --start;
        items[item_count++] = {start, end, static_cast<uint32_t>(row), Record::kKind,
                               rank_of(table, row)};
      }
    }
  });
  items.resize(item_count);
  sort_items(items);
}

size_t LoadedBlock::memory() const {
  // What the reader derives from an entry is several times the size of its record.
  constexpr size_t kBytesPerDerivedEntry = 512;
  size_t entries = frames.size();
  records->for_each_table([&]<class Record>(const segment::Table<Record>& table) {
    if constexpr (TimedRecord<Record>) entries += table.entry_count();
  });
  return records->memory() + items.size() * sizeof(Item) + entries * kBytesPerDerivedEntry;
}

}  // namespace gputape
