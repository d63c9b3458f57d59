#include "writers/segment/block_decoder.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <span>

#include "writers/segment/time_coding.hpp"
#include "writers/segment/varint.hpp"

namespace gputape::segment {
namespace {

// Out of line, so that the loops over a column stay small.
[[noreturn, gnu::noinline]] void fail(const char* damage) { throw DamagedBlock(damage); }

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) [[likely]]
        return value;
    }
    fail("a number is cut off");
  }

  size_t number_up_to(size_t limit, const char* what) {
    const uint64_t value = number();
    if (value > limit) throw DamagedBlock(std::string("too many ") + what);
    return value;
  }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) throw DamagedBlock("a column is cut off");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

 private:
  std::string_view rest_;
};

// A column that the block leaves out reads as zeros.
class ColumnReader {
 public:
  explicit ColumnReader(std::string_view bytes) : absent_(bytes.empty()), reader_(bytes) {}

  uint64_t next() { return absent_ ? 0 : reader_.number(); }

  uint32_t index_below(size_t limit) {
    const uint64_t value = next();
    if (value >= limit) fail("an index is out of range");
    return static_cast<uint32_t>(value);
  }

 private:
  bool absent_;
  ByteReader reader_;
};

// Likewise.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  uint64_t bits(int count) {
    const size_t at = taken_ / 8;
    const unsigned used = taken_ % 8;
    taken_ += count;
    uint64_t word = 0;
    if (at + sizeof word <= bytes_.size()) [[likely]] {
      std::memcpy(&word, bytes_.data() + at, sizeof word);
    } else if (!bytes_.empty()) {
      if (taken_ > 8 * bytes_.size()) fail("a number is cut off");
      std::array<char, sizeof word> last{};
      bytes_.copy(last.data(), last.size(), at);
      word = std::bit_cast<uint64_t>(last);
    }
    return word >> used & ((uint64_t{1} << count) - 1);
  }

 private:
  std::string_view bytes_;
  size_t taken_ = 0;
};

int64_t next_value(ColumnReader& changes, int16_t& last, BitReader& low_bits) {
  const auto magnitude = static_cast<int64_t>(last + unzigzag(changes.next()));
  if (magnitude > kLargestMagnitude || magnitude < ~kLargestMagnitude)
    fail("a time is out of range");
  last = static_cast<int16_t>(magnitude);
  return joined_value(magnitude, [&](int count) { return low_bits.bits(count); });
}

struct ColumnLayout {
  uint64_t id;
  uint64_t flags;
  uint64_t size;
};

struct TableLayout {
  uint64_t kind;
  uint64_t flags;
  size_t rows;
  size_t entries;
  std::vector<ColumnLayout> columns;
};

std::vector<TableLayout> read_directory(ByteReader& reader) {
  constexpr size_t kMaxTables = 256;
  constexpr size_t kMaxColumns = 256;
  std::vector<TableLayout> tables(reader.number_up_to(kMaxTables, "tables"));
  size_t rows_left = kMaxRowsPerBlock;
  for (TableLayout& table : tables) {
    table.kind = reader.number();
    table.flags = reader.number();
    table.rows = reader.number_up_to(rows_left, "records");
    rows_left -= table.rows;
    table.entries = reader.number_up_to(table.rows, "entries");
    table.columns.resize(reader.number_up_to(kMaxColumns, "columns"));
    for (ColumnLayout& column : table.columns) {
      column = {reader.number(), reader.number(), reader.number()};
    }
  }
  return tables;
}

std::string decompress(const BlockHeader& header, std::string_view compressed) {
  if ((header.flags & kRequiredBlockFlags) != 0) {
    throw NeedsNewerReader("a block has a required flag that is unknown");
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> decompressor(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!decompressor) throw std::bad_alloc();
  std::string payload(header.payload_size, '\0');
  const size_t size = ZSTD_decompressDCtx(decompressor.get(), payload.data(), payload.size(),
                                          compressed.data(), compressed.size());
  if (ZSTD_isError(size) != 0) throw DamagedBlock(ZSTD_getErrorName(size));
  if (size != payload.size()) throw DamagedBlock("its size differs from its header's");
  return payload;
}

}  // namespace

// Fills one Table from its columns. It is also the visitor of the record's fields.
class TableDecoder {
 public:
  TableDecoder(const TableLayout& layout, ByteReader& reader,
               const std::vector<std::string_view>& texts)
      : layout_(layout), texts_(texts) {
    for (const ColumnLayout& column : layout.columns) {
      const std::string_view bytes = reader.bytes(column.size);
      if (column.id < kKnownColumns) columns_.emplace_back(column.id, bytes);
    }
  }

  template <class Record>
  bool decode_if_kind_matches(Table<Record>& table) {
    if (layout_.kind != Record::kKind) return false;
    if (table.size() != 0) throw DamagedBlock("a table is there twice");
    table.texts_ = texts_.data();
    table.entries_.resize(layout_.entries);
    table.entry_of_row_ = indices(kEntryColumn, layout_.rows, layout_.entries);
    const std::vector<uint32_t> lanes = indices(kLaneColumn, layout_.entries, layout_.entries);
    if constexpr (TimedRecord<Record>) table.times_ = times(table.entry_of_row_, lanes);

    values_ = &table.values_;
    const Record prototype;
    RowColumns row_columns{*this};
    Record::fields(prototype, row_columns);
    EntryColumns entry_columns{*this};
    for (Record& entry : table.entries_) {
      entry_columns.next = 0;
      Record::fields(entry, entry_columns);
    }
    refuse_unknown_required_columns();
    return true;
  }

 private:
  // Decodes each of the per-row columns whole.
  struct RowColumns {
    void shared(Column column, const auto& /*field*/) { decoder.known_[column.number] = true; }
    void lane(Column column, const auto& field) { shared(column, field); }
    void delta(Column column, const auto& /*field*/) {
      uint64_t value = 0;
      decoder.read_values(column.number,
                          [&](ColumnReader& values) { return value += unzigzag(values.next()); });
    }
    template <class Field>
    void plain(Column column, const Field& /*field*/) {
      decoder.read_values(column.number, [](ColumnReader& values) {
        return static_cast<uint64_t>(from_stored<Field>(values.next()));
      });
    }
    void plain(Column column, const double& /*field*/) {
      decoder.read_values(column.number, [](ColumnReader& values) { return values.next(); });
    }
    void plain(Column column, const Text& /*field*/) {
      const size_t limit = decoder.texts_.size();
      decoder.read_values(column.number,
                          [&](ColumnReader& values) { return values.index_below(limit); });
    }

    TableDecoder& decoder;
  };

  // Fills one entry at each visit, with one value from each of the shared columns.
  struct EntryColumns {
    template <class Field>
    void shared(Column column, Field& field) {
      field = from_stored<Field>(reader(column.number).next());
    }
    void shared(Column column, Text& field) {
      field = decoder.texts_[reader(column.number).index_below(decoder.texts_.size())];
    }
    void lane(Column column, auto& field) { shared(column, field); }
    void delta(Column /*column*/, auto& /*field*/) {}
    void plain(Column /*column*/, auto& /*field*/) {}

    ColumnReader& reader(uint32_t id) {
      if (next == readers.size()) readers.push_back(decoder.column(id));
      return readers[next++];
    }

    TableDecoder& decoder;
    std::vector<ColumnReader> readers = {};
    size_t next = 0;
  };

  std::string_view bytes_of(uint32_t id) {
    known_[id] = true;
    for (const auto& [other, bytes] : columns_) {
      if (other == id) return bytes;
    }
    return {};
  }

  ColumnReader column(uint32_t id) { return ColumnReader(bytes_of(id)); }

  void read_values(uint32_t id, auto next) {
    ColumnReader reader = column(id);
    const size_t begin = values_->size();
    values_->resize(begin + layout_.rows);
    if (bytes_of(id).empty()) return;
    for (uint64_t& value : std::span(*values_).subspan(begin)) value = next(reader);
  }

  std::vector<uint32_t> indices(uint32_t id, size_t count, size_t limit) {
    ColumnReader reader = column(id);
    std::vector<uint32_t> values(count);
    for (uint32_t& value : values) value = reader.index_below(limit);
    return values;
  }

  // `next(lane, entry)` gives a row's gap and duration.
  [[gnu::flatten]] std::vector<Timed> times_by(const std::vector<uint32_t>& entry_of_row,
                                               const std::vector<uint32_t>& lane_of_entry,
                                               auto next) const {
    std::vector<Lane> lanes(layout_.entries);
    std::vector<Timed> times(layout_.rows);
    for (size_t row = 0; row < times.size(); ++row) {
      Lane& lane = lanes[lane_of_entry[entry_of_row[row]]];
      const std::array<uint64_t, 2> gap_and_duration = next(lane, entry_of_row[row]);
      const uint64_t start = lane.end + gap_and_duration[0];
      lane.end = start + gap_and_duration[1];
      if ((start | lane.end) >= static_cast<uint64_t>(kMaxTime)) fail("a time is out of range");
      times[row] = {static_cast<Nanoseconds>(start), static_cast<Nanoseconds>(lane.end)};
    }
    return times;
  }

  std::vector<Timed> times(const std::vector<uint32_t>& entry_of_row,
                           const std::vector<uint32_t>& lane_of_entry) {
    if (!bytes_of(kStartColumn).empty() || !bytes_of(kDurationColumn).empty()) {
      return times_by(entry_of_row, lane_of_entry,
                      [gaps = column(kStartColumn), durations = column(kDurationColumn)](
                          Lane& /*lane*/, uint32_t /*entry*/) mutable {
                        return std::array{unzigzag(gaps.next()), durations.next()};
                      });
    }
    MagnitudeHistory history;
    history.reset();
    return times_by(
        entry_of_row, lane_of_entry,
        [&history, gaps = column(kGapMagnitudeColumn), durations = column(kDurationMagnitudeColumn),
         low_bits = BitReader(bytes_of(kLowBitsColumn))](Lane& lane, uint32_t entry) mutable {
          MagnitudeHistory::Magnitudes& last = history.next(lane, entry);
          return std::array{static_cast<uint64_t>(next_value(gaps, last.gap, low_bits)),
                            static_cast<uint64_t>(next_value(durations, last.duration, low_bits))};
        });
  }

  void refuse_unknown_required_columns() const {
    for (const ColumnLayout& column : layout_.columns) {
      const bool known = column.id < kKnownColumns && known_[column.id];
      if (!known && (column.flags & kRequired) != 0) {
        throw NeedsNewerReader("record kind " + std::to_string(layout_.kind) +
                               " has the unknown required column " + std::to_string(column.id));
      }
    }
  }

  const TableLayout& layout_;
  const std::vector<std::string_view>& texts_;
  std::vector<std::pair<uint64_t, std::string_view>> columns_;
  std::array<bool, kKnownColumns> known_{};
  std::vector<uint64_t>* values_ = nullptr;
};

DecodedBlock::DecodedBlock(const BlockHeader& header, std::string_view compressed)
    : DecodedBlock(decompress(header, compressed)) {}

DecodedBlock::DecodedBlock(std::string payload) : payload_(std::move(payload)) {
  ByteReader reader(payload_);
  const size_t text_count = reader.number_up_to(kMaxTextsPerBlock, "texts");
  const uint64_t lengths_size = reader.number();
  const uint64_t bytes_size = reader.number();
  const std::vector<TableLayout> layouts = read_directory(reader);

  ByteReader lengths(reader.bytes(lengths_size));
  ByteReader bytes(reader.bytes(bytes_size));
  texts_.emplace_back();
  while (texts_.size() <= text_count) {
    texts_.push_back(bytes.bytes(lengths.number_up_to(kMaxTextSize, "bytes in a text")));
  }

  for (const TableLayout& layout : layouts) {
    TableDecoder decoder(layout, reader, texts_);
    const bool known = std::apply(
        [&](auto&... tables) { return (decoder.decode_if_kind_matches(tables) || ...); }, tables_);
    if (known) continue;
    if ((layout.flags & kRequired) != 0) {
      throw NeedsNewerReader("the required record kind " + std::to_string(layout.kind) +
                             " is unknown");
    }
    unknown_records_ += layout.rows;
  }
}

size_t DecodedBlock::memory() const {
  size_t total = payload_.size() + texts_.size() * sizeof(std::string_view);
  for_each_table([&](const auto& table) { total += table.memory(); });
  return total;
}

}  // namespace gputape::segment
