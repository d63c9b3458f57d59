#include "tools/analysis/analysis.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "tools/analysis/error_findings.hpp"
#include "tools/analysis/profile_findings.hpp"
#include "tools/analysis/slow_gpus.hpp"
#include "tools/analysis/stragglers.hpp"

namespace gputape {

Analysis::Analysis(const Recording& recording, const Filter& filter,
                   const std::vector<Grouping>& groupings, const OnProgress& on_progress) {
  const auto sink_for = [&](const ProcessRecording& process) -> EventSink& {
    return profiles.emplace_back(recording, process, filter, groupings);
  };
  stats_of_processes = join(recording, filter, sink_for, on_progress);
  for (size_t index = 0; index < profiles.size(); ++index) {
    Profile& profile = profiles[index];
    profile.collectives.finish(stats_of_processes[index]);
    for (Finding& finding : diagnose(profile))
      findings.emplace_back(std::move(finding)).process = index;
    if (std::optional<Finding> error = diagnose_gpu_errors(profile.process, recording.base_time))
      findings.emplace_back(std::move(*error)).process = index;
  }
  std::optional<Finding> slow_rank = find_straggler(profiles, matching);
  std::ranges::move(find_slow_gpus(profiles, slow_rank ? &*slow_rank : nullptr),
                    std::back_inserter(findings));
  if (slow_rank) {
    straggler = &profiles[slow_rank->process];
    findings.push_back(std::move(*slow_rank));
  }
  // What may have ended the job comes first, and then what explains the other ranks' waiting.
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::tuple(finding.kind == "gpu_error", finding.kind == "out_of_memory",
                      finding.kind == "slow_rank", finding.cost);
  });
}

std::vector<std::string> Analysis::warnings() const {
  std::vector<std::string> lines;
  for (const Profile& profile : profiles) {
    if (const std::string text = profile.gpus.impossible_times.warning(); !text.empty())
      lines.push_back(profiles.size() == 1 ? text : profile.name() + ": " + text);
  }
  return lines;
}

std::string Analysis::ranks_text() const { return straggler_text(matching, straggler); }

bool Analysis::has_gpu_work() const {
  return std::ranges::any_of(profiles,
                             [](const Profile& profile) { return !profile.gpus.pooled.empty(); });
}

bool Analysis::has_hardware_use(Grouping grouping) const {
  return (grouping == Grouping::Kernel || grouping == Grouping::Range) &&
         std::ranges::any_of(profiles,
                             [](const Profile& profile) { return profile.hardware.has_samples; });
}

std::vector<Row> Analysis::rows_by(Grouping grouping) const {
  Rows all(grouping, 2 * kRowsInAll);
  for (const Profile& profile : profiles) {
    for (const Row& row : profile.rows_by(grouping).largest_first()) all.add(row);
  }
  return all.largest_first();
}

std::vector<LedgerEntry> Analysis::idle_by_cause() const {
  Accounts accounts(kRowsInAll);
  Ledger all;
  for (const Profile& profile : profiles) {
    for (const auto& [account, time] : largest_first(profile.time.idle, profile.accounts))
      all.add(accounts.index_of(account.cause, account.name), time);
  }
  return largest_first(all, accounts);
}

bool Analysis::has_folded_rows(Grouping grouping) const {
  return std::ranges::any_of(
      profiles, [&](const Profile& profile) { return profile.rows_by(grouping).has_folded(); });
}

std::vector<const Profile*> Analysis::main_profiles() const {
  std::vector<const Profile*> main;
  const bool has_gpu = has_gpu_work();
  for (const Profile& profile : profiles) {
    if (!has_gpu || !profile.gpus.pooled.empty()) main.push_back(&profile);
  }
  return main;
}

}  // namespace gputape
