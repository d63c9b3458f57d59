#include "tools/analysis/absences.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "tools/recording/ending.hpp"

namespace gputape {
namespace {

// More than any job has, whatever a file says.
constexpr uint64_t kMostRanks = uint64_t{1} << 20;

bool has_rank(const Party& party) { return party.rank != kNoRank; }

std::string parties_text(const std::vector<Party>& parties) {
  constexpr size_t kMostListed = 16;
  const bool are_ranks = std::ranges::all_of(parties, has_rank);
  std::vector<std::string> names;
  for (const Party& party : std::span(parties).first(std::min(kMostListed, parties.size()))) {
    names.push_back(has_rank(party) ? fmt::format("{}{}", are_ranks ? "" : "rank ", party.rank)
                                    : fmt::format("pid {} on {}", party.pid, party.host));
  }
  const char* const noun = parties.size() == 1 ? "rank " : "ranks ";
  const size_t more = parties.size() - names.size();
  return fmt::format("{}{}{}", are_ranks ? noun : "", fmt::join(names, ", "),
                     more != 0 ? fmt::format(" and {} more", more) : "");
}

// Who is in a group.
struct Roster {
  std::set<Party> members;
  std::string why_incomplete;
};

class AbsenceFinder {
 public:
  AbsenceFinder(const Stalls& stalls, const Filter& filter) : stalls_(stalls), filter_(filter) {
    for (const ProcessStall& process : stalls.processes)
      world_size_ = std::max(world_size_, process.world_size);
  }

  void find_absent(Absence& absence) const {
    const StuckWork& stuck = *absence.collective;
    if (!stuck.series) {
      absence.why_unknown = why_unnumbered(stuck);
      return;
    }
    const Roster roster = roster_of(absence);
    std::map<Party, Standing> standings;
    for (size_t index = 0; index < stalls_.processes.size(); ++index) {
      const ProcessStall& process = stalls_.processes[index];
      const Party party = Party::of(process.process.info);
      if (!roster.members.contains(party)) continue;
      if (const char* flaw = flaw_in_count(index, *stuck.series)) {
        absence.why_unknown = flaw;
        return;
      }
      // A rank has several processes after a restart, and its helpers inherit its number.
      standings[party] = std::max(standings[party], standing_of(index, stuck));
    }
    std::vector<Party> uncertain;
    for (const Party& party : roster.members) {
      const auto standing = standings.find(party);
      if (standing == standings.end()) {
        absence.unrecorded.push_back(party);
      } else if (standing->second != Standing::Entered) {
        (standing->second == Standing::Missing ? absence.missing : uncertain).push_back(party);
      }
    }
    if (!absence.missing.empty() || !absence.unrecorded.empty()) return;
    absence.why_unknown = uncertain.empty()
                              ? roster.why_incomplete
                              : fmt::format("the recording does not show all that {} launched",
                                            parties_text(uncertain));
  }

 private:
  enum class Standing : uint8_t { Missing, Uncertain, Entered };

  static const char* why_unnumbered(const StuckWork& stuck) {
    if (stuck.is_point_to_point) return "sends and receives are not matched with their peers'";
    return stuck.is_replayed ? "it is in a graph, and may be of more than one group"
                             : "the recording does not tell its group";
  }

  // Whether the recording goes on up to the hang.
  [[nodiscard]] bool has_end(size_t index) const {
    const ProcessRecording& process = stalls_.processes[index].process;
    const ReadStats& stats = stalls_.stats_of_processes[index];
    const bool is_paused =
        process.info.windowed &&
        (process.windows.empty() || process.windows.back().span.end != segment::kMaxTime);
    const auto is_old = [](const Hole& hole) { return hole.cause == Hole::Cause::Deleted; };
    return filter_.time_range.end == Span().end && !filter_.steps && !filter_.label &&
           !filter_.capture && !is_paused && ending_of(process).kind != "stopped" &&
           std::ranges::all_of(stats.holes, is_old) &&
           !stats.losses.contains(LossReason::MemoryLimit) &&
           !stats.losses.contains(LossReason::DroppedByCupti);
  }

  [[nodiscard]] bool is_whole(size_t index) const {
    return has_end(index) && !filter_.has_time_range() &&
           stalls_.stats_of_processes[index].holes.empty() &&
           !stalls_.processes[index].process.info.windowed;
  }

  // Why a member's count cannot be compared with another's, or null.
  [[nodiscard]] const char* flaw_in_count(size_t index, const Series& series) const {
    if (series.numbering != Numbering::Sequence &&
        stalls_.processes[index].communicates_on_several_gpus())
      return "one process communicates on several GPUs, and its calls do not tell on which";
    return series.goes_by_order() && !is_whole(index)
               ? "there are no sequence numbers and records are missing"
               : nullptr;
  }

  [[nodiscard]] Standing standing_of(size_t index, const StuckWork& stuck) const {
    const ProcessStall& process = stalls_.processes[index];
    const auto progress = process.entered.find(*stuck.series);
    const bool has_begun = progress != process.entered.end();
    if (has_begun && progress->second.number >= stuck.number) return Standing::Entered;
    const bool is_seen = has_begun ? has_end(index) : is_whole(index);
    return is_seen && !process.may_have_gone_further(*stuck.series) ? Standing::Missing
                                                                    : Standing::Uncertain;
  }

  // All ranks of a communicator take part in its split, so if they are known, so are the child's.
  [[nodiscard]] bool has_known_parent(const std::string& communicator) const {
    constexpr int kDeepest = 16;
    std::string id = communicator;
    for (int depth = 0; depth < kDeepest && !id.empty(); ++depth) {
      Communicator known;
      uint64_t members = 0;
      for (size_t index = 0; index < stalls_.processes.size(); ++index) {
        const auto& communicators = stalls_.processes[index].communicators;
        const auto found = communicators.find(id);
        if (found == communicators.end()) continue;
        if (!is_whole(index)) return false;
        ++members;
        known = found->second;
      }
      if (known.size) return depth != 0 && members >= *known.size;
      id = known.parent;
    }
    return false;
  }

  [[nodiscard]] std::set<Party> users_of(const StuckWork& stuck) const {
    const bool is_unnamed = stuck.series->group == kUnnamedGroup;
    std::set<Party> users;
    for (const ProcessStall& process : stalls_.processes) {
      const Party party = Party::of(process.process.info);
      const bool is_user =
          is_unnamed ? has_rank(party)
                     : process.communicators.contains(stuck.collective->communicator) ||
                           (has_rank(party) && process.groups.contains(stuck.collective->group));
      if (is_user) users.insert(party);
    }
    return users;
  }

  [[nodiscard]] Roster roster_of(const Absence& absence) const {
    const StuckWork& stuck = *absence.collective;
    const Collective* collective =
        stuck.series->group == kUnnamedGroup ? nullptr : stuck.collective.get();
    const bool has_ranks = std::ranges::all_of(absence.waiting, has_rank);
    if (collective != nullptr && has_ranks) {
      std::set<Party> listed;
      for (const uint64_t rank : collective->listed_ranks())
        listed.insert({static_cast<int64_t>(rank)});
      if (!listed.empty()) return {std::move(listed), {}};
    }
    Roster roster{users_of(stuck), {}};
    const uint64_t size = collective != nullptr ? collective->size.value_or(0) : world_size_;
    const auto is_in_world = [&](const Party& party) {
      return has_rank(party) && static_cast<uint64_t>(party.rank) < size;
    };
    if (size == world_size_ && size <= kMostRanks &&
        std::ranges::all_of(roster.members, is_in_world)) {
      for (uint64_t rank = 0; rank < size; ++rank)
        roster.members.insert({static_cast<int64_t>(rank)});
    }
    if (roster.members.size() < size) {
      const uint64_t others = size - roster.members.size();
      roster.why_incomplete =
          fmt::format("{} of its {} ranks {} unrecorded, or not yet seen in the group", others,
                      size, others == 1 ? "is" : "are");
    } else if (size == 0 &&
               !(collective != nullptr && has_known_parent(collective->communicator))) {
      roster.why_incomplete =
          "all its known ranks have launched it, but the size of the group is not recorded";
    }
    return roster;
  }

  const Stalls& stalls_;
  const Filter& filter_;
  uint64_t world_size_ = 0;
};

}  // namespace

Party Party::of(const Process& process) {
  return process.rank != kNoRank ? Party{process.rank}
                                 : Party{kNoRank, process.pid, process.host.view};
}

std::string Absence::text() const {
  const bool goes_by_order = collective->series && collective->series->goes_by_order();
  const std::string what =
      collective->collective_text() + (goes_by_order ? " (counted by order)" : "");
  const std::string others =
      fmt::format("{} {}", parties_text(waiting), waiting.size() == 1 ? "is" : "are");
  if (!is_known())
    return fmt::format("{} in {}; who is missing is unknown, as {}", others, what, why_unknown);
  if (!missing.empty())
    return fmt::format("{} did not enter {}, which {} in", parties_text(missing), what, others);
  if (!unrecorded.empty())
    return fmt::format("{} in {}; there is no recording of {}", others, what,
                       parties_text(unrecorded));
  return fmt::format(
      "{} in {}, which every rank has launched: look at what is ahead of it on the other ranks, "
      "and at the network",
      others, what);
}

std::vector<Absence> find_absences(const Stalls& stalls, const Filter& filter) {
  // Those with no number are told apart by their name.
  std::map<std::tuple<Series, uint64_t, std::string>, Absence> by_collective;
  for (const ProcessStall& process : stalls.processes) {
    if (!process.is_stuck()) continue;
    const Party party = Party::of(process.process.info);
    std::set<uint32_t> streams;
    for (const StuckWork& stuck : process.work) {
      // Only the first of a stream is running.
      const bool is_running = streams.insert(stuck.record.stream).second;
      const bool has_peers =
          has_rank(party) || (stuck.collective && !stuck.collective->communicator.empty());
      if (!is_running || !stuck.is_communication || !has_peers) continue;
      Absence& absence = by_collective[{stuck.series.value_or(Series{stuck.group_name()}),
                                        stuck.number, stuck.series ? "" : stuck.collective_name()}];
      absence.collective = &stuck;
      if (absence.waiting.empty() || absence.waiting.back() != party)
        absence.waiting.push_back(party);
    }
  }
  const AbsenceFinder finder(stalls, filter);
  std::vector<Absence> absences;
  absences.reserve(by_collective.size());
  for (auto& [key, absence] : by_collective)
    finder.find_absent(absences.emplace_back(std::move(absence)));
  return absences;
}

}  // namespace gputape
