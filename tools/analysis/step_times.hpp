#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/analysis/durations.hpp"
#include "tools/analysis/finding.hpp"
#include "tools/analysis/step_pace.hpp"

namespace gputape {

// The steps with one label.
class StepTimes {
 public:
  void add(const FinishedStep& step);

  // Steps that took over twice the median. The first of a job, which warms up, is never one.
  struct Outlier {
    int64_t step;
    Nanoseconds excess;
    std::vector<Difference> differences;  // From the usual step.
  };
  [[nodiscard]] std::vector<Outlier> slowest_outliers(const Accounts& accounts) const;
  [[nodiscard]] std::optional<Finding> diagnose(const std::string& label,
                                                const Accounts& accounts) const;
  // Of the steps that are neither the first nor among the slowest outliers.
  [[nodiscard]] Ledger usual() const;

  // Of the pace of all but the first, or 0.
  [[nodiscard]] double steady_mean() const {
    const uint64_t count = pace.count - (first_step_ != 0 ? 1 : 0);
    return count == 0 ? 0
                      : static_cast<double>(pace.total - first_step_) / static_cast<double>(count);
  }

  Durations on_host;
  Durations pace;
  Ledger steady;  // Of all but the first.

 private:
  [[nodiscard]] bool is_outlier(const Place& place) const;

  [[nodiscard]] bool is_regular_work(std::span<const Outlier> slowest, uint64_t count) const;

  Nanoseconds first_step_ = 0;
  std::map<int64_t, Ledger> of_slowest_;
};

}  // namespace gputape
