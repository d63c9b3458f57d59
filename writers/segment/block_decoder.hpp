#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "writers/records/records.hpp"
#include "writers/segment/format.hpp"
#include "writers/segment/varint.hpp"

namespace gputape::segment {

// The block fails its checksum or breaks the format. The blocks around it are unaffected.
struct DamagedBlock : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The data is sound, but only a later release can read it rightly.
struct NeedsNewerReader : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Record>
class Table {
 public:
  [[nodiscard]] size_t size() const { return entry_of_row_.size(); }
  [[nodiscard]] size_t entry_count() const { return entries_.size(); }

  [[nodiscard]] const std::vector<Record>& entries() const { return entries_; }
  // Rows with the same entry agree in all shared fields.
  [[nodiscard]] uint32_t entry_of(size_t row) const { return entry_of_row_[row]; }
  [[nodiscard]] const Record& entry(size_t row) const { return entries_[entry_of_row_[row]]; }
  [[nodiscard]] const Timed& times(size_t row) const { return times_[row]; }

  Record operator[](size_t row) const {
    Record record = entries_[entry_of_row_[row]];
    if constexpr (TimedRecord<Record>) static_cast<Timed&>(record) = times_[row];
    RowReader reader{values_.data(), size(), texts_, row};
    Record::fields(record, reader);
    return record;
  }

  [[nodiscard]] size_t memory() const {
    return entries_.size() * sizeof(Record) + times_.size() * sizeof(Timed) +
           size() * sizeof(uint32_t) + values_.size() * sizeof(uint64_t);
  }

 private:
  friend class TableDecoder;

  struct RowReader {
    void shared(Column /*column*/, auto& /*field*/) {}
    void lane(Column /*column*/, auto& /*field*/) {}
    template <class Field>
    void delta(Column /*column*/, Field& field) {
      field = static_cast<Field>(take());
    }
    void plain(Column column, auto& field) { delta(column, field); }
    void plain(Column /*column*/, double& field) { field = from_stored<double>(take()); }
    void plain(Column /*column*/, Text& field) { field = texts[take()]; }

    uint64_t take() {
      const uint64_t value = values[at];
      at += rows;
      return value;
    }

    const uint64_t* values;
    size_t rows;
    const std::string_view* texts;
    size_t at;
  };

  std::vector<Record> entries_;
  std::vector<uint32_t> entry_of_row_;
  std::vector<Timed> times_;
  std::vector<uint64_t> values_;  // The delta and plain fields, one column after another.
  const std::string_view* texts_ = nullptr;
};

// The records of one block. Their texts live as long as the block.
class DecodedBlock {
 public:
  // Throws DamagedBlock or NeedsNewerReader.
  DecodedBlock(const BlockHeader& header, std::string_view compressed);
  // From a payload that is already decompressed.
  explicit DecodedBlock(std::string payload);

  DecodedBlock(const DecodedBlock&) = delete;
  DecodedBlock& operator=(const DecodedBlock&) = delete;
  ~DecodedBlock() = default;

  template <class Record>
  [[nodiscard]] const Table<Record>& table() const {
    return std::get<Table<Record>>(tables_);
  }

  void for_each_table(auto visit) const {
    std::apply([&](const auto&... tables) { (visit(tables), ...); }, tables_);
  }

  template <class Record>
  void for_each(auto visit) const {
    const Table<Record>& records = table<Record>();
    for (size_t row = 0; row < records.size(); ++row) visit(records[row]);
  }

  // Rows of kinds that a later release added.
  [[nodiscard]] size_t unknown_records() const { return unknown_records_; }
  [[nodiscard]] size_t memory() const;

 private:
  std::string payload_;
  std::vector<std::string_view> texts_;
  ForEachKind<Table> tables_;
  size_t unknown_records_ = 0;
};

}  // namespace gputape::segment
