#include "tools/analysis/idle_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/units.hpp"

namespace gputape {
namespace {

struct IdleLoss {
  Nanoseconds cost = 0;
  std::vector<std::pair<const Account*, const Occasions*>> parts;
};

// These say little by themselves, so they need to be larger.
bool is_vague(Cause cause) {
  return cause == Cause::Unknown || cause == Cause::Queued || cause == Cause::HostCode ||
         cause == Cause::CudaCall || cause == Cause::LaunchBound || cause == Cause::Sync ||
         cause == Cause::CpuStarved;
}

}  // namespace

void add_idle_findings(const IdleTime& time, const Accounts& accounts,
                       std::vector<Finding>& found) {
  constexpr size_t kMostNamed = 3;
  // The edges of a short trace are no loss, unless its GPU is idle for much of it.
  const Nanoseconds least_cost =
      time.steady_idle_time() > time.steady_elapsed() / 5 ? 1 : kMillisecond;
  std::map<Cause, IdleLoss> losses;
  for (const auto& [account, occasions] : time.steady_idle) {
    IdleLoss& loss = losses[accounts[account].cause];
    loss.cost += occasions.cost;
    loss.parts.emplace_back(&accounts[account], &occasions);
  }
  for (auto& [cause, loss] : losses) {
    const CauseWording& wording = wording_of(cause);
    if (loss.cost < std::max(least_cost, time.steady_elapsed() / (is_vague(cause) ? 10 : 20)))
      continue;
    const std::string kind(finding_kind_of(cause));
    if (const auto known = std::ranges::find(found, kind, &Finding::kind); known != found.end()) {
      if (cause == Cause::LaunchBound) known->cost = std::max(known->cost, loss.cost);
      continue;
    }
    std::ranges::stable_sort(loss.parts, std::greater(),
                             [](const auto& part) { return part.second->cost; });
    const auto [largest, occasions] = loss.parts.front();
    const bool is_one = occasions->cost >= loss.cost / 10 * 9;
    Finding& finding = found.emplace_back(
        Finding{kind, fmt::format("Idle GPU: {}.", (is_one ? *largest : Account{cause, {}}).text()),
                wording.advice, loss.cost, occasions->worst});
    for (size_t index = 0; !is_one && index < std::min(kMostNamed, loss.parts.size()); ++index) {
      const auto [account, part] = loss.parts[index];
      finding.details.push_back(fmt::format("{:>8}  {}", duration_text(part->cost),
                                            account->name.empty() ? "elsewhere" : account->name));
    }
  }
}

}  // namespace gputape
