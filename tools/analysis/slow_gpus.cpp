#include "tools/analysis/slow_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "tools/analysis/median.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

constexpr double kLeastSlowdown = 1.1;
constexpr size_t kFewestKernels = 3;

using LaunchOnModel = std::pair<std::string_view, uint64_t>;  // With the model of the card.

LaunchOnModel launch_of(const Profile& profile, const KernelTimes::Entry& entry) {
  const auto card = profile.process.devices.find(entry.device);
  return {card != profile.process.devices.end() ? card->second.name.view : "", entry.launch};
}

double mean_of(const KernelTimes::Entry& entry) {
  return static_cast<double>(entry.total) / static_cast<double>(entry.count);
}

// Of those that at least two GPUs run.
std::map<LaunchOnModel, double> usual_times(const std::deque<Profile>& profiles) {
  std::map<LaunchOnModel, std::vector<double>> means;
  for (const Profile& profile : profiles) {
    for (const KernelTimes::Entry& entry : profile.kernel_times.entries) {
      if (entry.launch != 0) means[launch_of(profile, entry)].push_back(mean_of(entry));
    }
  }
  std::map<LaunchOnModel, double> usual;
  for (auto& [launch, times] : means) {
    // The lower one, so that of two GPUs the faster counts as the usual.
    if (times.size() > 1) usual[launch] = lower_median(times);
  }
  return usual;
}

// A kernel can be given more to do under one launch shape, so a slow GPU must have nearly the same
// launches as the others, and be slow in several kernels that make up most of its time.
std::optional<Finding> compare(const Profile& profile, uint32_t device,
                               const std::map<LaunchOnModel, double>& usual_times) {
  Nanoseconds all = 0;
  Nanoseconds compared = 0;
  Nanoseconds in_slower = 0;
  Occasions excess;
  std::set<uint64_t> slower;
  for (const KernelTimes::Entry& entry : profile.kernel_times.entries) {
    if (entry.device != device) continue;
    all += entry.total;
    const auto usual = usual_times.find(launch_of(profile, entry));
    if (usual == usual_times.end()) continue;
    compared += entry.total;
    excess.add(
        entry.total - static_cast<Nanoseconds>(usual->second * static_cast<double>(entry.count)),
        entry.latest);
    if (mean_of(entry) < usual->second * kLeastSlowdown) continue;
    in_slower += entry.total;
    slower.insert(entry.name);
  }
  if (slower.size() < kFewestKernels || compared < all / 10 * 9 || in_slower < compared / 3 * 2 ||
      excess.cost < profile.time.steady_elapsed() / 20 || excess.cost >= compared)
    return std::nullopt;
  const double slowdown =
      static_cast<double>(compared) / static_cast<double>(compared - excess.cost);
  if (slowdown < kLeastSlowdown) return std::nullopt;
  return Finding{
      "slow_gpu",
      fmt::format("GPU {} takes {:.2f} times as long as the others for the same launches, in {}.",
                  device, slowdown, counted(slower.size(), "kernel")),
      "Unless its inputs are larger, look at its clocks and for another process on it.",
      excess.cost, excess.worst};
}

double usual_share_throttled(const std::deque<Profile>& profiles) {
  std::vector<double> shares;
  for (const Profile& profile : profiles) {
    for (const auto& [device, gpu] : profile.throttling) {
      if (profile.gpus.each.contains(device)) shares.push_back(gpu.share_lost());
    }
  }
  return shares.size() < 2 ? 0 : std::min(0.99, lower_median(shares));
}

}  // namespace

std::vector<Finding> find_slow_gpus(const std::deque<Profile>& profiles, Finding* slow_rank) {
  const std::map<LaunchOnModel, double> usual = usual_times(profiles);
  const double usual_throttling = usual_share_throttled(profiles);
  std::vector<Finding> findings;
  for (size_t index = 0; index < profiles.size(); ++index) {
    const Profile& profile = profiles[index];
    for (const auto& [device, time] : profile.gpus.each) {
      std::optional<Finding> finding = compare(profile, device, usual);
      // What all GPUs suffer alike makes none of them the slow one.
      Nanoseconds excess = finding ? finding->cost : 0;
      if (const auto read = profile.throttling.find(device); read != profile.throttling.end()) {
        const Throttling& throttling = read->second;
        const Nanoseconds more = throttling.cost_beyond(usual_throttling);
        if (finding ? more >= excess / 3 && throttling.cost() > 0
                    : throttling.is_unusual() &&
                          throttling.cost() >= profile.time.steady_elapsed() / 20) {
          const std::optional<Finding> slower = std::exchange(finding, throttling.finding(device));
          if (slower) finding->details.push_back(slower->text);
          excess = std::max(excess, more);
        }
      }
      if (!finding) continue;
      finding->process = index;
      if (slow_rank != nullptr && slow_rank->process == index && slow_rank->cause.empty() &&
          excess >= slow_rank->cost / 2) {
        slow_rank->cause = finding->kind;
        slow_rank->details.insert(slow_rank->details.begin(), "because " + finding->text);
        slow_rank->advice = finding->advice;
      }
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace gputape
