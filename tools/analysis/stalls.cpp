#include "tools/analysis/stalls.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "tools/analysis/work_class.hpp"
#include "tools/symbols/demangler.hpp"

namespace gputape {
namespace {

constexpr const char* kUnnamedGroup = "(unnamed)";

// Empty if the list has its middle left out.
std::set<int64_t> ranks_in(std::string list) {
  std::set<int64_t> ranks;
  if (list.find("...") != std::string::npos) return ranks;
  std::ranges::replace_if(list, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
  std::istringstream numbers(list);
  for (int64_t rank = 0; numbers >> rank;) ranks.insert(rank);
  return ranks;
}

std::string ranks_text(const std::vector<int64_t>& ranks) {
  constexpr size_t kMostListed = 16;
  return fmt::format(
      "rank{} {}{}", ranks.size() == 1 ? "" : "s",
      fmt::join(std::span(ranks).first(std::min(kMostListed, ranks.size())), ", "),
      ranks.size() > kMostListed ? fmt::format(" and {} more", ranks.size() - kMostListed) : "");
}

}  // namespace

ProcessStall::ProcessStall(const ProcessRecording& process) : process(process) {
  if (!process.facts) return;
  Demangler demangle;
  process.facts->for_each<Stall>([&](const Stall& latest) { stall = latest; });
  process.facts->for_each<BlockedCall>([&](const BlockedCall& call) { blocked.push_back(call); });
  process.facts->for_each<PendingWork>([&](const PendingWork& pending) {
    by_correlation_.emplace(pending.correlation, work.size());
    StuckWork& stuck = work.emplace_back();
    stuck.record = pending;
    stuck.name = readable_name(demangle(pending.name.view));
  });
}

void ProcessStall::on_call(const WatchedCall& call) {
  last_call = call.shape.name;
  if (call.step != kNoStep) last_step = call.step;
  const Launcher* launcher = call.launcher;
  const Collective* collective = launcher != nullptr ? launcher->collective.get() : nullptr;
  const bool is_launch = call.shape.name.find("Launch") != std::string::npos;
  // Sends and receives are numbered apart, and involve two ranks.
  if (collective != nullptr &&
      (!is_launch || collective->name == "send" || collective->name == "recv"))
    collective = nullptr;
  if (collective != nullptr &&
      std::exchange(last_collective_id_, launcher->external_id) != launcher->external_id) {
    uint64_t& latest = entered[collective->group];
    latest = collective->sequence.value_or(latest + 1);
  }
  const auto [from, until] = by_correlation_.equal_range(call.record.correlation);
  for (auto entry = from; entry != until; ++entry) {
    StuckWork& stuck = work[entry->second];
    stuck.step = call.step;
    if (launcher != nullptr) stuck.op = launcher->outermost_op, stuck.site = launcher->site;
    if (collective == nullptr) continue;
    stuck.collective = {collective->group, entered[collective->group]};
    stuck.collective_name = collective->name;
    stuck.group_ranks = collective->ranks;
    stuck.has_sequence = collective->sequence.has_value();
  }
}

void ProcessStall::on_work(const WatchedWork& finished) {
  if (finished.collective == nullptr && class_of(finished) == WorkClass::Communication)
    ++bare_collectives_;
}

void ProcessStall::finish() {
  for (StuckWork& stuck : work) {
    if (stuck.collective || !is_communication(stuck.name) || !stall || !stall->is_exact) continue;
    stuck.collective = {kUnnamedGroup, ++bare_collectives_};
    stuck.collective_name = stuck.name;
  }
  if (bare_collectives_ != 0) entered[kUnnamedGroup] = bare_collectives_;
}

std::string Absence::text() const {
  const auto& [group, number] = *collective->collective;
  const std::string what =
      fmt::format("{} #{} of group {}{}", collective->collective_name, number, group,
                  collective->has_sequence ? "" : " (counted by order)");
  const std::string others =
      fmt::format("{} {}", ranks_text(waiting), waiting.size() == 1 ? "is" : "are");
  if (!is_known) {
    return fmt::format(
        "{} in {}; who is missing is unknown, as there are no sequence numbers and records are "
        "missing",
        others, what);
  }
  if (!missing.empty())
    return fmt::format("{} did not enter {}, which {} in", ranks_text(missing), what, others);
  if (!unrecorded.empty())
    return fmt::format("{} in {}; there is no recording of {}", others, what,
                       ranks_text(unrecorded));
  return fmt::format(
      "{} in {}, which every rank has launched: look at what is ahead of it on the other ranks, "
      "and at the network",
      others, what);
}

Stalls::Stalls(const Recording& recording, const Choice& choice) {
  tallies = draw(recording, choice, *this);
  hide_progress();
  std::map<std::pair<std::string, uint64_t>, Absence> by_collective;
  for (ProcessStall& process : processes) {
    process.finish();
    std::set<uint32_t> streams;
    for (const StuckWork& stuck : process.work) {
      // Only the first of a stream is running.
      const bool is_running = streams.insert(stuck.record.stream).second;
      const int64_t rank = process.process.process.rank;
      if (!process.is_stuck() || !is_running || !stuck.collective || rank == kNoRank) continue;
      Absence& absence = by_collective[*stuck.collective];
      absence.collective = &stuck;
      absence.waiting.push_back(rank);
    }
  }
  for (auto& [collective, absence] : by_collective)
    find_absent(absences.emplace_back(std::move(absence)), choice.has_window());
}

void Stalls::find_absent(Absence& absence, bool is_narrowed) const {
  const auto& [group, number] = *absence.collective->collective;
  std::set<int64_t> members = ranks_in(absence.collective->group_ranks);
  const bool are_listed = !members.empty();
  std::map<int64_t, uint64_t> reached;
  for (size_t index = 0; index < processes.size(); ++index) {
    const ProcessStall& process = processes[index];
    const int64_t rank = process.process.process.rank;
    if (rank == kNoRank) continue;
    const auto entered = process.entered.find(group);
    reached[rank] =
        std::max(reached[rank], entered == process.entered.end() ? 0 : entered->second + 1);
    if (!are_listed && (entered != process.entered.end() || group == kUnnamedGroup))
      members.insert(rank);
    const bool is_whole = !is_narrowed && tallies[index].holes.empty() &&
                          !process.process.process.windowed &&
                          !tallies[index].losses.contains(LossReason::MemoryLimit);
    if (!absence.collective->has_sequence && !is_whole) absence.is_known = false;
  }
  for (const int64_t rank : members) {
    if (!absence.is_known) return;
    if (!reached.contains(rank)) {
      absence.unrecorded.push_back(rank);
    } else if (reached[rank] <= number) {
      absence.missing.push_back(rank);
    }
  }
}

}  // namespace gputape
