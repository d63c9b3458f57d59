#include "tools/analysis/step_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>

#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

constexpr uint64_t kFewestForOutliers = 5;

}  // namespace

void StepTimes::add(const FinishedStep& step) {
  const Step& host = step.on_host;
  on_host.add({host.times, host.number});
  pace.add({{host.times.start, host.times.start + step.pace}, host.number});
  if (host.number == 0) {
    first_step_ = step.pace;
    return;
  }
  steady.add(step.ledger);
  const auto is_among_slowest = [&](int64_t number) {
    return std::ranges::count(pace.slowest, number, &Place::step) != 0;
  };
  if (!is_among_slowest(host.number)) return;
  std::erase_if(of_slowest_, [&](const auto& entry) { return !is_among_slowest(entry.first); });
  of_slowest_[host.number] = step.ledger;
}

bool StepTimes::is_outlier(const Place& place) const {
  return pace.count >= kFewestForOutliers && place.step != 0 &&
         bin_of(duration_of(place)) > bin_of(2 * pace.quantile(0.5));
}

Ledger StepTimes::usual() const {
  Ledger usual = steady;
  for (const Place& place : pace.slowest) {
    if (!is_outlier(place)) continue;
    const Ledger& ledger = of_slowest_.at(place.step);
    for (uint32_t account = 0; account < ledger.times.size(); ++account)
      usual.add(account, -ledger.times[account]);
    usual.steps -= std::min(usual.steps, ledger.steps);
  }
  return usual;
}

std::vector<StepTimes::Outlier> StepTimes::slowest_outliers(const Accounts& accounts) const {
  const Ledger usual_step = usual();
  std::vector<Outlier> outliers;
  for (const Place& place : pace.slowest) {
    if (!is_outlier(place)) continue;
    outliers.push_back({place.step, duration_of(place) - pace.quantile(0.5),
                        differences(usual_step, accounts, of_slowest_.at(place.step), accounts)});
  }
  return outliers;
}

// More GPU work in every so many steps, as an optimizer's under gradient accumulation, is no loss.
bool StepTimes::is_regular_work(std::span<const Outlier> slowest, uint64_t count) const {
  int64_t every = 0;
  for (const Outlier& outlier : slowest) {
    every = std::gcd(every, outlier.step - slowest.front().step);
    Nanoseconds idle = 0;
    for (const auto& [account, more] : outlier.differences)
      idle += account.cause != Cause::Work ? more : 0;
    if (idle > outlier.excess / 10) return false;
  }
  return count >= 3 && every > 1 && (count + 1) * every >= pace.count;
}

std::optional<Finding> StepTimes::diagnose(const std::string& label,
                                           const Accounts& accounts) const {
  const auto worst =
      std::ranges::find_if(pace.slowest, [&](const Place& place) { return is_outlier(place); });
  if (worst == pace.slowest.end()) return std::nullopt;
  const Nanoseconds median = pace.quantile(0.5);
  auto [outliers, excess] = pace.above(2 * median);
  if (bin_of(first_step_) > bin_of(2 * median)) --outliers, excess -= first_step_;
  excess -= median * static_cast<Nanoseconds>(outliers);
  if (excess < (pace.total - first_step_) / 50) return std::nullopt;
  const std::vector<Outlier> slowest = slowest_outliers(accounts);
  if (is_regular_work(slowest, outliers)) return std::nullopt;
  Finding finding{
      "outlier_steps",
      fmt::format(
          "Outlier steps: {} of {}{} took over twice the median of {}; the slowest took {}.",
          number_text(outliers), number_text(pace.count), label.empty() ? "" : " (" + label + ")",
          duration_text(median), duration_text(duration_of(*worst))),
      "Compare the trace of such a step with that of another.",
      excess,
      *worst,
      0,
      label};
  for (const Outlier& outlier : slowest) {
    const std::string text = differences_text(outlier.differences, outlier.excess);
    if (text.empty()) continue;
    const Cause cause = outlier.differences.front().account.cause;
    if (finding.details.empty() && cause != Cause::Work) finding.advice = wording_of(cause).advice;
    finding.details.push_back(fmt::format("step {:<6}{}", outlier.step, text));
  }
  return finding;
}

}  // namespace gputape
