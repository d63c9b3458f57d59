#pragma once

#include <array>
#include <vector>

#include "writers/segment/format.hpp"
#include "writers/segment/hash_index.hpp"
#include "writers/segment/time_coding.hpp"
#include "writers/segment/varint.hpp"

namespace gputape::segment {

// The columns of one kind of record in the block being built. Rows are gathered as plain words, and
// coded a batch at a time: a loop over one column keeps its state in registers.
class TableColumns {
 public:
  static constexpr size_t kRowsInBatch = 128;

  // Where the next row goes.
  struct Row {
    // `place` counts the record's delta and plain fields.
    void set(size_t place, uint64_t stored) const { values[place * kRowsInBatch] = stored; }

    uint32_t& entry;
    Timed& times;
    uint64_t* values;
  };

  TableColumns(uint32_t kind, bool is_timed, std::vector<uint32_t> value_columns)
      : kind_(kind), is_timed_(is_timed), value_columns_(std::move(value_columns)) {}

  Row next_row() {
    if (batched_ == entries_.size()) [[unlikely]] {
      make_room();
    }
    return {entries_[batched_], times_[batched_], values_.data() + batched_};
  }
  void commit_row() { ++batched_; }
  // A new entry: each of its shared fields, and then its lane.
  void add_shared(uint32_t column, uint64_t stored) { columns_[column].number(stored); }
  void add_lane(uint64_t lane_key);

  // Call it before reading the columns.
  void code_batch();
  void clear();

  [[nodiscard]] uint32_t kind() const { return kind_; }
  [[nodiscard]] size_t rows() const { return coded_ + batched_; }
  [[nodiscard]] size_t entry_count() const { return lane_of_entry_.size(); }
  [[nodiscard]] const std::vector<uint64_t>& lane_keys() const { return lane_keys_; }
  [[nodiscard]] std::string_view column(uint32_t id) const {
    return id == kLowBitsColumn ? low_bits_.view() : columns_[id].view();
  }

 private:
  void make_room();
  void code_times();

  uint32_t kind_;
  bool is_timed_;
  std::vector<uint32_t> value_columns_;
  size_t batched_ = 0;
  size_t coded_ = 0;
  // These three are empty until the first row.
  std::vector<uint32_t> entries_;
  std::vector<Timed> times_;
  std::vector<uint64_t> values_;

  std::array<ByteWriter, kLowBitsColumn> columns_;
  BitWriter low_bits_;
  HashIndex lane_numbers_;
  std::vector<uint64_t> lane_keys_;
  std::vector<uint32_t> lane_of_entry_;
  std::vector<Lane> lanes_;
  MagnitudeHistory history_;
};

}  // namespace gputape::segment
