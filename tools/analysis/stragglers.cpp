#include "tools/analysis/stragglers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

Nanoseconds time_in_collective(const Participant& participant) {
  return participant.entry->place.times.end - participant.entry->place.times.start;
}

// Against the rank that waits most.
std::vector<std::string> differences_of(const std::deque<Profile>& profiles, const Profile& slow) {
  const Profile& usual = *std::ranges::max_element(profiles, {}, &Profile::waiting);
  const StepTimes* slow_steps = slow.main_steps();
  const StepTimes* usual_steps = usual.main_steps();
  if (slow_steps == nullptr || usual_steps == nullptr) return {};
  const std::string text = differences_text(
      differences(usual_steps->steady, usual.accounts, slow_steps->steady, slow.accounts),
      slow.waited_for / static_cast<Nanoseconds>(slow_steps->pace.count));
  if (text.empty()) return {};
  return {fmt::format("in each step, against {}: {}", usual.name(), text)};
}

// Two slow ranks hide each other, as neither alone keeps the rest waiting. They still wait far less
// than the rest do, which says something only where all ranks are in the same collectives.
std::optional<Finding> find_slow_few(const std::deque<Profile>& profiles,
                                     const std::vector<Occasions>& waits, uint64_t stride) {
  constexpr uint64_t kFewestCollectives = 10;
  constexpr size_t kMostNamed = 8;
  std::vector<size_t> order;
  for (size_t index = 0; index < waits.size(); ++index) {
    if (waits[index].count != 0) order.push_back(index);
  }
  if (order.size() < 4) return std::nullopt;
  std::ranges::stable_sort(order, {}, [&](size_t index) { return waits[index].cost; });
  const Occasions& usual = waits[order[order.size() / 2]];
  std::vector<std::string> names;
  for (const size_t index : order) {
    if (waits[index].count != usual.count) return std::nullopt;
    if (waits[index].cost < usual.cost / 4) names.push_back(profiles[index].name());
  }
  const Profile& slowest = profiles[order.front()];
  const Nanoseconds cost =
      (usual.cost - waits[order.front()].cost) * static_cast<Nanoseconds>(stride);
  if (usual.count < kFewestCollectives || names.size() < 2 ||
      cost < slowest.time.steady_elapsed() / 5)
    return std::nullopt;
  const size_t count = names.size();
  names.resize(std::min(count, kMostNamed));
  return Finding{
      "slow_rank",
      fmt::format("Slow ranks: the others wait for {}{}.", fmt::join(names, ", "),
                  count == names.size() ? "" : fmt::format(" and {} more", count - names.size())),
      "See what they share, such as a host, and compare their data and clocks with another "
      "rank's.",
      cost,
      usual.worst,
      order.front(),
      {},
      differences_of(profiles, slowest)};
}

}  // namespace

// Ranks leave a collective together, so the one that spent least time in it came last. That holds
// whatever their clocks say.
std::optional<Finding> find_straggler(std::deque<Profile>& profiles, Matching& matching) {
  std::vector<const CollectiveLog*> logs;
  logs.reserve(profiles.size());
  for (const Profile& profile : profiles) logs.push_back(&profile.collectives);
  std::vector<std::pair<Nanoseconds, Place>> worst(profiles.size());
  std::vector<uint64_t> times_last(profiles.size());
  std::vector<Occasions> waits(profiles.size());
  matching =
      match_collectives(logs, [&](std::span<const Participant> participants, bool has_all_ranks) {
        if (!has_all_ranks) return;
        const Participant& last = *std::ranges::min_element(participants, {}, time_in_collective);
        Nanoseconds alone = segment::kMaxTime;
        const Nanoseconds longest =
            time_in_collective(*std::ranges::max_element(participants, {}, time_in_collective));
        for (const Participant& other : participants) {
          profiles[other.process].add_match(*other.entry, longest - time_in_collective(last),
                                            time_in_collective(last));
          const Nanoseconds wait = time_in_collective(other) - time_in_collective(last);
          profiles[other.process].waiting += wait;
          if (last.entry->place.step != 0) waits[other.process].add(wait, other.entry->place);
          if (&other != &last) alone = std::min(alone, wait);
        }
        ++times_last[last.process];
        // In the first step it is only the last to have started.
        if (last.entry->place.step == 0) return;
        profiles[last.process].waited_for += alone;
        if (alone > worst[last.process].first) worst[last.process] = {alone, last.entry->place};
      });

  Nanoseconds of_all = 0;
  for (Profile& profile : profiles) {
    profile.waiting *= static_cast<Nanoseconds>(matching.stride);
    of_all += profile.waited_for *= static_cast<Nanoseconds>(matching.stride);
  }
  const auto slowest = std::ranges::max_element(profiles, {}, &Profile::waited_for);
  const Nanoseconds cost = slowest->waited_for;
  const size_t index = slowest - profiles.begin();
  const int64_t rank = slowest->process.info.rank;
  Nanoseconds of_rank = 0;
  uint64_t rank_last = 0;
  for (size_t other = 0; other < profiles.size(); ++other) {
    if (other != index && (rank == kNoRank || profiles[other].process.info.rank != rank)) continue;
    of_rank += profiles[other].waited_for;
    rank_last += times_last[other];
  }
  // Ranks that take turns at being last are only jittery.
  if (cost == 0 || cost < slowest->time.steady_elapsed() / 20 || of_rank < of_all / 3 * 2)
    return find_slow_few(profiles, waits, matching.stride);
  const std::string_view host = slowest->process.info.host.view;
  return Finding{
      "slow_rank",
      fmt::format("Slow rank: the others wait for {}{}{}, which came last to {} of {}{}.",
                  slowest->name(), host.empty() ? "" : " on ", host, number_text(rank_last),
                  counted(matching.matched, "collective"),
                  matching.stride == 1 ? "" : " (a sample)"),
      "Compare its data, its GPU's clocks and its host's load with another rank's.",
      cost,
      worst[index].second,
      index,
      {},
      differences_of(profiles, *slowest)};
}

std::string straggler_text(const Matching& matching, const Profile* straggler) {
  std::string unknown =
      matching.unknown_groups.empty()
          ? ""
          : fmt::format(
                "unknown for {}, which lack sequence numbers and cannot be matched by order",
                fmt::join(std::span(matching.unknown_groups)
                              .first(std::min<size_t>(4, matching.unknown_groups.size())),
                          ", "));
  if (straggler == nullptr && !matching.groups_with_absent_ranks.empty()) {
    const auto& [group, size, absent] = matching.groups_with_absent_ranks.front();
    return fmt::format(
        "unknown: {} of the {} ranks of {} {} absent, and may be what the others wait for", absent,
        size, group.ends_with(" kernels") ? "the job" : "group " + group,
        absent == 1 ? "is" : "are");
  }
  if (matching.matched == 0) return unknown;
  return fmt::format("{} ({} matched by {}){}{}",
                     straggler != nullptr ? straggler->name() : "none stands out",
                     counted(matching.matched, "collective"),
                     !matching.by_order   ? "sequence number"
                     : matching.by_number ? "sequence number or order"
                                          : "order",
                     unknown.empty() ? "" : "; ", unknown);
}

}  // namespace gputape
