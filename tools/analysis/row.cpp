#include "tools/analysis/row.hpp"

#include <algorithm>

#include "tools/analysis/kernel_names.hpp"

namespace gputape {

void Row::add(const Row& other) {
  count += other.count;
  gpu += other.gpu;
  longest = std::max(longest, other.longest);
  count_in_steps += other.count_in_steps;
  gpu_in_steps += other.gpu_in_steps;
  calls += other.calls;
  cpu += other.cpu;
  backward += other.backward;
  flops += other.flops;
  steady_flops += other.steady_flops;
  precision = std::max(precision, other.precision);
  if (other.peak) peak = other.peak;
  bytes = std::max(bytes, other.bytes);
  ranks = std::max(ranks, other.ranks);
  bus_bytes += other.bus_bytes;
  matched += other.matched;
  skew += other.skew;
  transfer += other.transfer;
  sm_use.add(other.sm_use);
  tensor_use.add(other.tensor_use);
  dram_use.add(other.dram_use);
  if (other.joules) joules = joules.value_or(0) + *other.joules;
}

void Row::add(const WorkEvent& work) {
  const Nanoseconds duration = work.times.end - work.times.start;
  ++count;
  gpu += duration;
  longest = std::max(longest, duration);
  if (work.step != kNoStep) {
    ++count_in_steps;
    gpu_in_steps += duration;
  }
  if (work.launcher != nullptr && work.launcher->is_backward) backward += duration;
}

std::optional<double> Row::bus_bandwidth() const {
  const double time = matched == 0 ? static_cast<double>(gpu)
                                   : static_cast<double>(transfer) / static_cast<double>(matched) *
                                         static_cast<double>(count);
  return bus_bytes == 0 || time == 0 ? std::nullopt : std::optional(bus_bytes / time * 1e9);
}

void Row::add_call(uint32_t thread, Timed times) {
  ++calls;
  std::erase_if(open_until, [&](const auto& open) { return open.second <= times.start; });
  const auto own = std::ranges::find(open_until, thread, &std::pair<uint32_t, Nanoseconds>::first);
  Nanoseconds& until =
      own != open_until.end() ? own->second : open_until.emplace_back(thread, times.start).second;
  cpu += std::max<Nanoseconds>(0, times.end - until);
  until = std::max(until, times.end);
}

std::vector<std::string> shown_names(std::span<const Row> rows, Grouping grouping) {
  DistinctNames distinct;
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Row& row : rows) names.push_back(distinct.of(row.name, row.shown_name(grouping)));
  return names;
}

std::string Row::shown_name(Grouping grouping) const {
  return grouping == Grouping::Kernel ? readable_name(name) : name;
}

}  // namespace gputape
