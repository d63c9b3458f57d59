#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/analysis/row.hpp"
#include "tools/analysis/work_class.hpp"

namespace gputape {

// Of all processes together.
constexpr size_t kRowsInAll = 100'000;

// GPU time by one grouping. Beyond a limit, the smallest rows go into one.
class Rows {
 public:
  static constexpr std::string_view kNone = "(none)";
  static constexpr std::string_view kOthers = "(others)";

  Rows(Grouping grouping, size_t limit) : grouping_(grouping), limit_(limit) {}

  void add_work(const WorkEvent& work, WorkClass kind);
  void add_operator(const OperatorEvent& op);
  void add_range(const RangeEvent& range);
  void add_step(int64_t number, Nanoseconds host_time);
  void add(const Row& row) {
    (grouping_ == Grouping::Range ? row_of_range(row.name) : row_named(row.name)).add(row);
  }

  void set_peaks(std::string_view card);

  [[nodiscard]] Grouping grouping() const { return grouping_; }
  [[nodiscard]] bool has_folded() const { return has_folded_; }
  // By GPU time, then by CPU time.
  [[nodiscard]] std::vector<Row> largest_first() const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Row& row_named(std::string_view name);
  Row& row_of_range(std::string_view name);
  [[nodiscard]] size_t most_name_bytes() const;
  void add_by_shape(const WorkEvent& work);
  void fold_smaller_half();
  [[nodiscard]] std::string_view part_of(const Site* site) const;

  Grouping grouping_;
  size_t limit_;
  size_t name_bytes_ = 0;
  bool has_folded_ = false;
  uint64_t work_count_ = 0;
  // The names of ranges that differ only in their numbers. Once they are too many, they share a
  // row.
  std::unordered_map<std::string, std::vector<std::string>> variants_;
  std::unordered_map<std::string, Row, Hash, std::equal_to<>> rows_;
  std::array<std::pair<const std::string, Row>*, 128> recent_{};  // Cleared when a row goes.
};

}  // namespace gputape
