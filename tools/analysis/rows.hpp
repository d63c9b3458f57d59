#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/analysis/flops.hpp"
#include "tools/analysis/work_class.hpp"

namespace gputape {

enum class Grouping : uint8_t { Kernel, Step, Range, Op, Module, Line, Cause, Shape, Collective };
constexpr std::array<std::string_view, 9> kGroupingNames = {
    "kernel", "step", "range", "op", "module", "line", "cause", "shape", "collective"};

// Of all processes together.
constexpr size_t kRowsInAll = 100'000;

// What a recording needs for that grouping to say anything.
std::string_view needs_of(Grouping grouping);

struct WeightedMean {
  void add(const WeightedMean& other) { sum += other.sum, weight += other.weight; }
  [[nodiscard]] std::optional<double> value() const {
    return weight == 0 ? std::nullopt : std::optional(sum / weight);
  }

  double sum = 0;
  double weight = 0;
};

struct Row {
  void add(const Row& other);
  void add(const WorkEvent& work);
  [[nodiscard]] std::string shown_name(Grouping grouping) const;

  std::string name;
  uint64_t count = 0;  // GPU operations.
  Nanoseconds gpu = 0;
  Nanoseconds longest = 0;
  uint64_t count_in_steps = 0;
  Nanoseconds gpu_in_steps = 0;
  uint64_t calls = 0;  // Operators, ranges or steps on the host.
  Nanoseconds cpu = 0;

  Nanoseconds backward = 0;  // The part of `gpu` that autograd launched.

  // By shape.
  double flops = 0;
  double steady_flops = 0;  // In the steps after the first.
  Precision precision = Precision::Other;
  std::optional<double> peak{};  // Of the card, once the process has been read.
  [[nodiscard]] std::optional<double> flops_per_second() const {
    return flops == 0 || gpu == 0 ? std::nullopt
                                  : std::optional(flops / static_cast<double>(gpu) * 1e9);
  }

  // By collective. The sums of times are of those that were matched with other ranks'.
  uint64_t bytes = 0;  // Of one.
  uint64_t ranks = 0;
  double bus_bytes = 0;
  uint64_t matched = 0;
  Nanoseconds skew = 0;      // From the first rank's arrival to the last's.
  Nanoseconds transfer = 0;  // From the last rank's arrival to the end.
  // In bytes a second, without the waiting where that is known.
  [[nodiscard]] std::optional<double> bus_bandwidth() const;

  // By kernel or range, in percent, from hardware counters.
  WeightedMean sm_use{};
  WeightedMean tensor_use{};
  WeightedMean dram_use{};

  std::optional<double> joules{};  // By step.

  // So that one within itself counts once.
  void add_call(uint32_t thread, Timed times);
  std::vector<std::pair<uint32_t, Nanoseconds>> open_until{};  // By thread.
  uint64_t last_work = 0;
};

// The short names of rows that are in their order, no two alike.
std::vector<std::string> shown_names(std::span<const Row> rows, Grouping grouping);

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
