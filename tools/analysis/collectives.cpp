#include "tools/analysis/collectives.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace gputape {
namespace {

constexpr size_t kEntriesInAll = 1'000'000;
constexpr size_t kFewestEntries = 1000;
constexpr size_t kMostGroups = 1000;

// By a hash, since a stride could keep step with the collectives of an iteration.
bool is_sampled(uint64_t number, int halvings) {
  return halvings == 0 || (number + 1) * 0x9e3779b97f4a7c15 >> (64 - halvings) == 0;
}

// "AllReduce" of "ncclDevKernel_AllReduce_Sum_f32_RING_LL(...)". Ranks may differ in the rest.
std::string_view operation_in(std::string_view kernel) {
  kernel.remove_prefix(kernel.find('_') + 1);
  return kernel.substr(0, kernel.find_first_of("_("));
}

}  // namespace

CollectiveLog::CollectiveLog(const ProcessRecording& process, const Choice& choice,
                             size_t processes)
    : rank(process.process.rank),
      is_cut(choice.has_window() || (!process.holes.empty() && !choice.steps)),
      limit_(std::max(kFewestEntries, kEntriesInAll / processes)) {}

void CollectiveLog::add(const WatchedWork& work) {
  const Collective* collective = work.collective;
  const std::string_view operation = operation_in(work.shape.name);
  const std::string_view name = collective != nullptr ? collective->name : operation;
  // These involve two ranks, whatever the group.
  if (name == "send" || name == "recv" || name == "coalesced" || name == "Send" || name == "Recv")
    return;
  // Without a group's name, those of one kind are the nearest thing.
  const std::string key =
      collective != nullptr ? collective->group : std::string(operation) + " kernels";
  if (groups.size() == kMostGroups && !groups.contains(key)) return;

  Group& group = groups[key];
  const auto sequence = collective != nullptr ? collective->sequence : std::nullopt;
  if (sequence && *sequence == std::exchange(group.last_sequence, *sequence)) return;
  const bool is_other_numbering = group.count != 0 && group.has_sequence != sequence.has_value();
  if (is_other_numbering) return;  // Such as a graph's, among those that are launched one by one.
  group.has_sequence = sequence.has_value();
  group.hash_of_order = group.hash_of_order * 1000003 + std::hash<std::string_view>()(name);
  const uint64_t number = sequence.value_or(group.count);
  ++group.count;
  if (!is_sampled(number, halvings)) return;
  const bool ends_together =
      operation == "AllReduce" || operation == "AllGather" || operation == "ReduceScatter";
  group.entries.push_back({number, {work.times, work.step}, ends_together});

  for (++size_; size_ > limit_ && halvings < 32;) {
    ++halvings;
    for (auto& [other_key, other] : groups)
      size_ -= std::erase_if(
          other.entries, [&](const Entry& entry) { return !is_sampled(entry.number, halvings); });
  }
}

Matching match_collectives(std::span<const CollectiveLog* const> logs,
                           const std::function<void(std::span<const Participant>)>& use) {
  std::map<std::string, std::vector<std::pair<size_t, const CollectiveLog::Group*>>> members;
  int halvings = 0;
  for (size_t process = 0; process < logs.size(); ++process) {
    halvings = std::max(halvings, logs[process]->halvings);
    for (const auto& [name, group] : logs[process]->groups)
      members[name].emplace_back(process, &group);
  }

  // It rises with the process, as ranks come in order and those with none come last.
  const auto rank_of = [&](size_t process) {
    const int64_t rank = logs[process]->rank;
    return rank != kNoRank ? rank : INT64_MAX - static_cast<int64_t>(logs.size() - process);
  };
  Matching matching;
  matching.stride = uint64_t{1} << halvings;
  for (const auto& [name, groups] : members) {
    std::set<int64_t> ranks;
    for (const auto& [process, group] : groups) ranks.insert(rank_of(process));
    if (ranks.size() < 2) continue;
    const CollectiveLog::Group& first = *groups.front().second;
    const bool agree = std::ranges::all_of(groups, [&](const auto& member) {
      const CollectiveLog::Group& group = *member.second;
      return group.has_sequence == first.has_sequence &&
             (group.has_sequence ||
              (ranks.size() == groups.size() && !logs[member.first]->is_cut &&
               group.count == first.count && group.hash_of_order == first.hash_of_order));
    });
    if (!agree) {
      matching.unknown_groups.push_back(name);
      continue;
    }
    matching.by_order = matching.by_order || !first.has_sequence;
    std::vector<Participant> all;
    for (const auto& [process, group] : groups) {
      for (const CollectiveLog::Entry& entry : group->entries) {
        if (is_sampled(entry.number, halvings)) all.push_back({process, &entry});
      }
    }
    const auto number_of = [](const Participant& participant) { return participant.entry->number; };
    std::ranges::stable_sort(all, {}, number_of);
    for (auto from = all.begin(); from != all.end();) {
      const auto until = std::ranges::upper_bound(from, all.end(), number_of(*from), {}, number_of);
      // Where a member lacks it, the one that came last may be that one.
      const bool has_each_once =
          std::ranges::equal(std::span(from, until), ranks, {},
                             [&](const Participant& one) { return rank_of(one.process); });
      if (has_each_once) {
        use({from, until});
        ++matching.matched;
      }
      from = until;
    }
  }
  return matching;
}

}  // namespace gputape
