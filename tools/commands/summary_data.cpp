#include "tools/commands/summary_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <vector>

#include "tools/analysis/module_tree.hpp"
#include "tools/terminal/script_output.hpp"

namespace gputape {
namespace {

// In the order of IdleCause.
constexpr std::array kIdleKeys = {"host_ns", "short_gaps_ns", "other_stream_ns", "unknown_ns",
                                  "queued_ns"};

Value rank_of(const Profile& profile) {
  const int64_t rank = profile.process.info.rank;
  return rank == kNoRank ? Value() : Value(rank);
}

Value or_null(std::optional<double> number) { return number ? Value(*number) : Value(); }
Value unless_zero(auto number) { return number != 0 ? Value(number) : Value(); }

Value to_json(const Finding& finding, const Analysis& analysis) {
  const Profile& profile = analysis.profiles[finding.process];
  const Place& place = finding.worst;
  return Members{{"kind", finding.kind},
                 {"cause", finding.cause.empty() ? Value() : Value(finding.cause)},
                 {"rank", rank_of(profile)},
                 {"pid", profile.process.info.pid},
                 {"text", finding.text},
                 {"advice", finding.advice},
                 {"details", List(finding.details.begin(), finding.details.end())},
                 {"cost_ns", finding.cost},
                 {"most_speedup", or_null(finding.most_speedup)},
                 {"step", place.step == kNoStep ? Value() : Value(place.step)},
                 {"start_ns", place.times.start},
                 {"end_ns", place.times.end}};
}

Value idle_json(const GpuTime& gpu) {
  Members idle;
  for (size_t cause = 0; cause < kIdleKeys.size(); ++cause)
    idle.push_back({kIdleKeys[cause], gpu.idle_by[cause]});
  return idle;
}

List steps_json(const Profile& profile) {
  List steps;
  for (const auto& [label, times] : profile.steps) {
    const Place& slowest = times.on_host.slowest.front();
    List outliers;
    for (const StepTimes::Outlier& outlier : times.slowest_outliers(profile.accounts)) {
      List causes;
      for (const auto& [account, more] : outlier.differences) {
        if (more < outlier.excess / 20) break;
        causes.emplace_back(Members{
            {"cause", wording_of(account.cause).key}, {"name", account.name}, {"more_ns", more}});
      }
      outliers.emplace_back(Members{
          {"step", outlier.step}, {"excess_ns", outlier.excess}, {"causes", std::move(causes)}});
    }
    steps.emplace_back(Members{{"label", label},
                               {"inferred", profile.process.has_inferred_steps},
                               {"count", times.on_host.count},
                               {"total_ns", times.on_host.total},
                               {"median_ns", times.on_host.quantile(0.5)},
                               {"p99_ns", times.on_host.quantile(0.99)},
                               {"slowest_ns", slowest.times.end - slowest.times.start},
                               {"slowest_step", slowest.step},
                               {"pace_median_ns", times.pace.quantile(0.5)},
                               {"pace_p99_ns", times.pace.quantile(0.99)},
                               {"outliers", std::move(outliers)}});
  }
  return steps;
}

Value tracing_cost_json(const TracingCost& cost) {
  if (!cost.has_untraced_steps()) return {};
  const std::optional<TracingCost::Estimate> estimate = cost.estimate();
  return Members{{"windows", cost.windows()},
                 {"added", estimate ? Value(estimate->added) : Value()},
                 {"least", estimate ? Value(estimate->least) : Value()},
                 {"most", estimate ? Value(estimate->most) : Value()}};
}

Members memory_json(const MemoryUse::Reading* reading) {
  const auto bytes = [&](uint64_t MemoryUse::Reading::* which) {
    return reading != nullptr ? Value(reading->*which) : Value();
  };
  return {{"allocated_bytes", bytes(&MemoryUse::Reading::allocated)},
          {"reserved_bytes", bytes(&MemoryUse::Reading::reserved)},
          {"peak_bytes", bytes(&MemoryUse::Reading::peak)}};
}

const MemoryUse::Reading* reading_of(const MemoryUse& memory, std::string_view step) {
  int64_t number = kNoStep;
  std::from_chars(step.begin(), step.end(), number);
  const auto found = std::ranges::lower_bound(
      memory.readings, number, {}, [](const auto& reading) { return reading.place.step; });
  return memory.has_each_step() && number != kNoStep && found != memory.readings.end() &&
                 found->place.step == number
             ? &*found
             : nullptr;
}

// Those that only some groupings have.
Members details_of(const Row& row, Grouping by, const MemoryUse& memory, bool has_hardware_use) {
  if (has_hardware_use) {
    return {{"sm_percent", or_null(row.sm_use.value())},
            {"tensor_percent", or_null(row.tensor_use.value())},
            {"dram_percent", or_null(row.dram_use.value())}};
  }
  const std::optional<double> speed = row.flops_per_second();
  const std::optional<double> bandwidth = row.bus_bandwidth();
  switch (by) {
    case Grouping::Step: {
      Members details = memory_json(reading_of(memory, row.name));
      details.push_back({"energy_j", or_null(row.joules)});
      return details;
    }
    case Grouping::Module:
      return {{"forward_ns", row.gpu - row.backward}, {"backward_ns", row.backward}};
    case Grouping::Shape:
      return {{"flops", row.flops == 0     ? Value()
                        : row.flops < 1e19 ? Value(static_cast<uint64_t>(row.flops))
                                           : Value(row.flops)},
              {"tflops_per_s", speed ? Value(*speed / 1e12) : Value()},
              {"share_of_peak", speed && row.peak ? Value(*speed / *row.peak) : Value()}};
    case Grouping::Collective:
      return {{"bytes", unless_zero(row.bytes)},
              {"ranks", unless_zero(row.ranks)},
              {"bus_gb_per_s", bandwidth ? Value(*bandwidth / 1e9) : Value()},
              {"skew_ns", row.matched != 0 ? Value(row.skew / static_cast<Nanoseconds>(row.matched))
                                           : Value()}};
    default:
      return {};
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the tree's depth is bounded.
List tree_json(const std::vector<ModuleNode>& nodes) {
  List list;
  for (const ModuleNode& node : nodes) {
    list.emplace_back(Members{{"name", node.name},
                              {"repeats", node.repeats},
                              {"count", node.count},
                              {"gpu_ns", node.gpu},
                              {"forward_ns", node.gpu - node.backward},
                              {"backward_ns", node.backward},
                              {"children", tree_json(node.children)}});
  }
  return list;
}

// Each has the same keys, in the same order.
std::vector<Members> rows_of(const Analysis& analysis, const Profile& profile, Grouping by) {
  std::vector<Members> rows;
  if (by == Grouping::Cause) {
    for (const auto& [account, time] : largest_first(profile.time.idle, profile.accounts))
      rows.push_back(
          {{"cause", wording_of(account.cause).key}, {"name", account.name}, {"idle_ns", time}});
    return rows;
  }
  const std::vector<Row> all = profile.rows_by(by).largest_first();
  const std::vector<std::string> names = shown_names(all, by);
  const bool has_hardware_use = analysis.has_hardware_use(by);
  for (const Row& row : all) {
    rows.push_back({{"name", row.name},
                    {"short_name", names[rows.size()]},
                    {"count", row.count},
                    {"gpu_ns", row.gpu},
                    {"longest_ns", row.longest},
                    {"calls", row.calls},
                    {"cpu_ns", row.cpu}});
    std::ranges::move(details_of(row, by, profile.memory, has_hardware_use),
                      std::back_inserter(rows.back()));
  }
  return rows;
}

Value to_json(const Analysis& analysis, const Profile& profile, Grouping by) {
  List gpus;
  for (const auto& [device, gpu] : profile.gpus.each) {
    const auto read = profile.throttling.find(device);
    const bool is_read = read != profile.throttling.end();
    gpus.emplace_back(Members{{"device", device},
                              {"span_ns", gpu.span()},
                              {"busy_ns", gpu.busy.total},
                              {"compute_ns", gpu.compute.total},
                              {"communication_ns", gpu.communication.total},
                              {"copy_ns", gpu.copies.total},
                              {"overlap_ns", gpu.overlap()},
                              {"exposed_communication_ns", gpu.exposed_communication()},
                              {"throttled_ns", is_read ? Value(read->second.throttled) : Value()},
                              {"hottest_c", is_read ? or_null(read->second.hottest) : Value()},
                              {"idle", idle_json(gpu)}});
  }
  const std::vector<Members> rows = rows_of(analysis, profile, by);
  const GpuTime& gpu = profile.gpus.pooled;
  const Process& process = profile.process.info;
  const std::optional<Throughput> products = profile.throughput();
  return Members{
      {"rank", rank_of(profile)},
      {"pid", process.pid},
      {"host", process.host.view},
      {"attempt", profile.process.attempt},
      {"elapsed_ns", profile.time.elapsed},
      {"span_ns", gpu.span()},
      {"busy_ns", gpu.busy.total},
      {"idle_ns", gpu.idle()},
      {"compute_ns", gpu.compute.total},
      {"communication_ns", gpu.communication.total},
      {"copy_ns", gpu.copies.total},
      {"overlap_ns", profile.gpus.overlap()},
      {"exposed_communication_ns", profile.gpus.exposed_communication()},
      {"exposed_copy_ns", gpu.exposed_copies()},
      {"idle", idle_json(gpu)},
      {"gpus", std::move(gpus)},
      {"overhead_ns", profile.overhead.total},
      {"module_loading_ns", profile.module_loading.total},
      {"queue_full_ns", profile.queue_full.total},
      {"start_up_ns", profile.start_up()},
      {"waiting_ns", profile.waiting},
      {"waited_for_ns", profile.waited_for},
      {"memory", profile.memory.readings.empty() ? Value() : memory_json(&profile.memory.most)},
      {"flops_per_step", products ? Value(products->flops_per_step) : Value()},
      {"mfu", products ? or_null(products->share_of_peak) : Value()},
      {"energy_per_step_j", or_null(profile.energy.joules_per_step())},
      {"inferred_ns", profile.inferred_work_time},
      {"without_operator_ns", profile.unattributed_work_time},
      {"tracing_cost", tracing_cost_json(profile.tracing_cost)},
      {"steps", steps_json(profile)},
      {"tree", by == Grouping::Module ? tree_json(module_tree(profile.rows_by(by).largest_first()))
                                      : Value()},
      {"rows", List(rows.begin(), rows.end())}};
}

}  // namespace

Value summary_json(const Analysis& analysis, const Inputs& inputs, Grouping by) {
  List processes;
  List findings;
  List clocks;
  for (const Profile& profile : analysis.profiles)
    processes.push_back(to_json(analysis, profile, by));
  for (const Finding& finding : analysis.findings) findings.push_back(to_json(finding, analysis));
  for (const HostClock& clock : inputs.clocks) {
    clocks.emplace_back(Members{{"host", clock.host},
                                {"reference", clock.reference},
                                {"offset_ns", clock.offset ? Value(*clock.offset) : Value()},
                                {"bound_ns", clock.offset ? Value(clock.bound) : Value()}});
  }
  const Matching& matching = analysis.matching;
  List incomplete;
  for (const auto& [group, size, absent] : matching.groups_with_absent_ranks)
    incomplete.emplace_back(Members{{"group", group}, {"size", size}, {"absent", absent}});
  const std::vector<std::string> warnings = analysis.warnings();
  return Members{
      {"by", kGroupingNames[static_cast<size_t>(by)]},
      {"processes", std::move(processes)},
      {"findings", std::move(findings)},
      {"collectives", Members{{"matched", matching.matched},
                              {"by_order", matching.by_order},
                              {"groups_with_absent_ranks", std::move(incomplete)},
                              {"unknown_groups", List(matching.unknown_groups.begin(),
                                                      matching.unknown_groups.end())}}},
      {"slow_rank", analysis.straggler != nullptr ? rank_of(*analysis.straggler) : Value()},
      {"clocks", std::move(clocks)},
      {"warnings", List(warnings.begin(), warnings.end())}};
}

void print_summary_csv(const Analysis& analysis, Grouping by) {
  std::string heading = by == Grouping::Cause
                            ? "cause,name,idle_ns"
                            : "name,short_name,count,gpu_ns,longest_ns,calls,cpu_ns";
  for (const Member& detail :
       details_of({}, by, analysis.profiles.front().memory, analysis.has_hardware_use(by)))
    heading += "," + detail.key;
  fmt::print("rank,pid,{}\n", heading);
  for (const Profile& profile : analysis.profiles) {
    const Process& process = profile.process.info;
    for (const Members& row : rows_of(analysis, profile, by)) {
      std::string line = fmt::format(
          "{},{}", process.rank == kNoRank ? "" : std::to_string(process.rank), process.pid);
      for (const Member& cell : row) line += "," + csv_cell(cell.value);
      fmt::print("{}\n", line);
    }
  }
}

}  // namespace gputape
