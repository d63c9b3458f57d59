#include "tools/analysis/profile_findings.hpp"

#include <optional>

#include "tools/analysis/idle_findings.hpp"

namespace gputape {
namespace {

// A collective's time includes waiting for other ranks, of which one rank's replay knows nothing.
void add_speedups(const Profile& profile, std::vector<Finding>& found) {
  if (profile.gpus.pooled.communication.total != 0) return;
  for (Finding& finding : found) {
    for (size_t index = 0; index < kIdleCauses; ++index) {
      const auto cause = static_cast<Cause>(index);
      if (finding.kind != finding_kind_of(cause)) continue;
      // Without launch-bound time, the replay has none of the host's other pauses either.
      if (cause == Cause::LaunchBound && finding.cost < profile.time.steady_idle_time() / 5 * 4)
        continue;
      // The replay ends with the last work, so it may miss what the finding is about.
      const std::optional<double> speedup = profile.replay.speedup_without(cause);
      if (speedup && *speedup > 1.01) finding.most_speedup = speedup;
    }
  }
}

}  // namespace

std::vector<Finding> diagnose(Profile& profile) {
  std::vector<Finding> found =
      profile.bottlenecks.diagnose(profile.gpus, profile.time.steady_elapsed());
  add_idle_findings(profile.time, profile.accounts, found);
  add_speedups(profile, found);
  if (std::optional<Finding> uneven = profile.gpus.diagnose(profile.time.elapsed))
    found.push_back(std::move(*uneven));
  profile.memory.diagnose(found);
  if (std::optional<Finding> slowdown = profile.slowdown.diagnose(profile.accounts)) {
    // Steps that have become slow for good are no outliers.
    found.push_back(std::move(*slowdown));
    return found;
  }
  for (const auto& [label, times] : profile.steps) {
    std::optional<Finding> outliers = times.diagnose(label, profile.accounts);
    if (!outliers) continue;
    // Idle time with no cause says no more than the slow steps that hold it.
    std::erase_if(found, [&](const Finding& other) {
      return other.kind == "unknown" && other.cost < outliers->cost / 2 * 3;
    });
    found.push_back(std::move(*outliers));
  }
  return found;
}

}  // namespace gputape
