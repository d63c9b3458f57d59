#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/analysis/grouping.hpp"
#include "tools/analysis/shape.hpp"
#include "tools/model/events.hpp"

namespace gputape {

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

}  // namespace gputape
