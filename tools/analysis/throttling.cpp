#include "tools/analysis/throttling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gputape {

// The values of one reading share their time, and hold until the next. Work counts as a whole when
// it starts, so what exceeds the time between two readings is left for the next.
void Throttling::add_reading(Gauge gauge, double value, Nanoseconds time, Nanoseconds busy,
                             int64_t step) {
  if (time > read_at_) {
    const bool follows = read_at_ >= 0 && time - read_at_ < kLongestPollGap;
    const Nanoseconds worked = follows ? std::min(busy - busy_accounted_, time - read_at_) : 0;
    busy_accounted_ = follows ? busy_accounted_ + worked : busy;
    watched_ += worked;
    const double clock = latest_[Gauge::SmClock].value_or(0);
    const double highest = latest_[Gauge::HighestSmClock].value_or(0);
    const std::optional<ThrottleReason> reason = throttle_reason_in(latest_);
    if (reason && worked > 0 && clock > 0 && clock < highest) {
      Account& account = accounts_[static_cast<size_t>(*reason)];
      const double lost = static_cast<double>(worked) * (1 - clock / highest);
      account.lost.add(static_cast<Nanoseconds>(lost), {{read_at_, time}, step});
      account.busy += worked;
      throttled += worked;
      highest_clock_ = highest;
    }
    latest_ = {};
    read_at_ = time;
  }
  latest_[gauge] = value;
  if (gauge == Gauge::Temperature) hottest = std::max(hottest.value_or(value), value);
}

Nanoseconds Throttling::cost() const {
  Nanoseconds sum = 0;
  for (const Account& account : accounts_) sum += account.lost.cost;
  return sum;
}

double Throttling::share_lost() const {
  return watched_ == 0 ? 0 : static_cast<double>(cost()) / static_cast<double>(watched_);
}

Nanoseconds Throttling::cost_beyond(double share) const {
  return watched_ - static_cast<Nanoseconds>(static_cast<double>(watched_ - cost()) / (1 - share));
}

ThrottleReason Throttling::main_reason() const {
  const auto* most = std::ranges::max_element(
      accounts_, {}, [](const Account& account) { return account.lost.cost; });
  return static_cast<ThrottleReason>(most - accounts_.begin());
}

double Throttling::share_of_highest_clock() const {
  const Account& account = accounts_[static_cast<size_t>(main_reason())];
  return 1 - static_cast<double>(account.lost.cost) / static_cast<double>(account.busy);
}

bool Throttling::is_unusual() const {
  constexpr double kLowestUsualShare = 0.6;
  return cost() != 0 && (main_reason() != ThrottleReason::PowerCap ||
                         share_of_highest_clock() < kLowestUsualShare);
}

Finding Throttling::finding(uint32_t device) const {
  const ThrottleReason reason = main_reason();
  const Account& account = accounts_[static_cast<size_t>(reason)];
  Finding finding{
      "throttled",
      fmt::format("GPU {} is throttled by {}: it ran at {:.0f} of {:.0f} MHz for {} of its work{}.",
                  device, wording_of(reason).text, highest_clock_ * share_of_highest_clock(),
                  highest_clock_, share_text(account.busy, watched_),
                  reason == ThrottleReason::Heat && hottest
                      ? fmt::format(", at up to {:.0f} C", *hottest)
                      : ""),
      wording_of(reason).advice, cost(), account.lost.worst};
  finding.cause = wording_of(reason).key;
  return finding;
}

}  // namespace gputape
