// When a GPU is throttled, and what that costs.
#pragma once

#include <optional>

#include "common/device_counters.hpp"
#include "common/units.hpp"
#include "tools/analysis/finding.hpp"
#include "tools/analysis/throttle_reasons.hpp"

namespace gputape {

constexpr uint32_t kMostGpusOfProcess = 256;
// Nothing is known of a longer time between two readings.
constexpr Nanoseconds kLongestPollGap = 2 * kSecond;

// One GPU's clock while it has work.
class Throttling {
 public:
  // `busy`: for how long the GPU has had work so far. `step`: that of its latest.
  void add_reading(Gauge gauge, double value, Nanoseconds time, Nanoseconds busy, int64_t step);

  // What the work would have saved at the highest clock, if its speed went by the clock alone.
  [[nodiscard]] Nanoseconds cost() const;
  // That, as a share of its time with work.
  [[nodiscard]] double share_lost() const;
  // What it has lost beyond a GPU that had the same work and lost that share.
  [[nodiscard]] Nanoseconds cost_beyond(double share) const;
  // Whether it is more than the power cap that a healthy GPU meets under a full load.
  [[nodiscard]] bool is_unusual() const;
  // Once cost() is not 0.
  [[nodiscard]] Finding finding(uint32_t device) const;

  Nanoseconds throttled = 0;  // Of the time with work.
  std::optional<double> hottest;

 private:
  struct Account {
    Occasions lost;
    Nanoseconds busy = 0;
  };

  [[nodiscard]] ThrottleReason main_reason() const;
  [[nodiscard]] double share_of_highest_clock() const;

  GaugeValues latest_;
  Nanoseconds read_at_ = -1;
  Nanoseconds busy_accounted_ = 0;
  Nanoseconds watched_ = 0;  // Of the time with work.
  double highest_clock_ = 0;
  std::array<Account, kThrottleReasons> accounts_{};
};

}  // namespace gputape
