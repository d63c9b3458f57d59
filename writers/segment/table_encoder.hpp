#pragma once

#include <array>
#include <vector>

#include "writers/records/records.hpp"
#include "writers/segment/table_columns.hpp"
#include "writers/segment/text_table.hpp"

namespace gputape::segment {

// Takes one kind of record apart into its dictionary entry and its own values.
template <class Record>
class TableEncoder {
 public:
  // Flattened, so that the walk over the fields becomes straight code with constant offsets.
  [[gnu::flatten]] void add(const Record& record, TextTable& texts) {
    const TableColumns::Row row = table_.next_row();
    RowWriter writer{*this, texts, row};
    Record::fields(record, writer);
    const uint32_t known = entries_.size();
    const uint32_t entry = entries_.number_of(writer.hash(), [&](uint32_t other) {
      return writer.has_key(keys_.data() + other * writer.key_size);
    });
    if (entry == known) [[unlikely]] {
      const size_t first = keys_.size();
      keys_.resize(first + writer.key_size);
#pragma GCC unroll 32
      for (size_t at = 0; at < writer.key_size; ++at) keys_[first + at] = writer.key[at];
      add_entry(record, texts);
    }
    row.entry = entry;
    if constexpr (TimedRecord<Record>) row.times = {record.start, record.end};
    table_.commit_row();
  }

  TableColumns& table() { return table_; }

  // For a record whose one lane field is its thread: the threads in this block.
  [[nodiscard]] const std::vector<uint64_t>& lane_keys() const { return table_.lane_keys(); }

  void clear() {
    table_.clear();
    entries_.clear();
    keys_.clear();
    previous_ = {};
  }

 private:
  static uint64_t stored(const Text& text, TextTable& texts) { return texts.number_of(text); }
  static uint64_t stored(auto value, TextTable& /*texts*/) { return to_stored(value); }

  struct ValueColumns {
    void shared(Column /*column*/, const auto& /*value*/) {}
    void lane(Column /*column*/, uint32_t /*value*/) {}
    void delta(Column column, auto /*value*/) { numbers.push_back(column.number); }
    void plain(Column column, const auto& /*value*/) { numbers.push_back(column.number); }

    static std::vector<uint32_t> find() {
      ValueColumns columns;
      const Record prototype;
      Record::fields(prototype, columns);
      return columns.numbers;
    }

    std::vector<uint32_t> numbers;
  };

  // Sets the record's own values, and gathers its shared fields into a key.
  struct RowWriter {
    // NOLINTNEXTLINE(*-member-init): clearing the key for each record would be wasted work.
    RowWriter(TableEncoder& encoder, TextTable& texts, TableColumns::Row row)
        : encoder(encoder), texts(texts), row(row) {}

    // Narrow fields go two to a word, which halves the hashing and comparing.
    template <class Field>
    void shared(Column /*column*/, const Field& value) {
      constexpr bool kIsNarrow = sizeof(Field) <= 4 || std::same_as<Field, Text>;
      const uint64_t number = stored(value, texts);
      if (kIsNarrow && has_half_word) {
        key[key_size - 1] |= number << 32;
      } else {
        key[key_size++] = number;
      }
      has_half_word = kIsNarrow && !has_half_word;
    }
    void lane(Column column, uint32_t value) { shared(column, value); }
    void delta(Column /*column*/, auto value) {
      const auto number = static_cast<uint64_t>(value);
      row.set(values, zigzag(number - encoder.previous_[values]));
      encoder.previous_[values++] = number;
    }
    void plain(Column /*column*/, const auto& value) { row.set(values++, stored(value, texts)); }

    // Independent products, which the processor overlaps; a chained hash takes thrice as long.
    [[nodiscard]] uint64_t hash() const {
      uint64_t sum = 0;
#pragma GCC unroll 32
      for (size_t at = 0; at < key_size; ++at)
        sum += key[at] * ((0x9e3779b97f4a7c15 * (at + 1) * (at + 1) + 0x632be59bd9b4e019) | 1);
      return sum ^ sum >> 32;
    }
    // Word by word, since memcmp's wide loads would wait for the stores that made the key.
    [[nodiscard]] bool has_key(const uint64_t* other) const {
      uint64_t difference = 0;
#pragma GCC unroll 32
      for (size_t at = 0; at < key_size; ++at) difference |= key[at] ^ other[at];
      return difference == 0;
    }

    TableEncoder& encoder;
    TextTable& texts;
    TableColumns::Row row;
    size_t values = 0;
    std::array<uint64_t, kColumnsPerTable> key;
    size_t key_size = 0;
    bool has_half_word = false;
  };

  struct EntryWriter {
    void shared(Column column, const auto& value) {
      table.add_shared(column.number, stored(value, texts));
    }
    void lane(Column column, uint32_t value) {
      shared(column, value);
      lane_key = lane_key << 32 | value;
    }
    void delta(Column /*column*/, auto /*value*/) {}
    void plain(Column /*column*/, const auto& /*value*/) {}

    TableColumns& table;
    TextTable& texts;
    uint64_t lane_key = 0;
  };

  [[gnu::noinline]] void add_entry(const Record& record, TextTable& texts) {
    EntryWriter entry{table_, texts};
    Record::fields(record, entry);
    table_.add_lane(entry.lane_key);
  }

  TableColumns table_{Record::kKind, TimedRecord<Record>, ValueColumns::find()};
  HashIndex entries_;
  std::vector<uint64_t> keys_;
  std::array<uint64_t, kColumnsPerTable> previous_{};
};

}  // namespace gputape::segment
