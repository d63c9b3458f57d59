#include "tools/commands/summary_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tools/analysis/headlines.hpp"
#include "tools/commands/summary_table.hpp"
#include "tools/io/human_text.hpp"
#include "tools/terminal/table.hpp"
#include "writers/trace/utf8.hpp"

namespace gputape {
namespace {

constexpr size_t kMostRanksShown = 16;
constexpr size_t kMostFindingsShown = 6;

void print_line(std::string_view title, std::string_view text) {
  fmt::print("  {:<10}{}\n", title, printable(text));
}

void print_steps(const Profile& profile, std::string_view whose) {
  for (const auto& [label, times] : profile.steps) {
    const Place& slowest = times.pace.slowest.front();
    const Nanoseconds median = times.pace.quantile(0.5);
    const Nanoseconds on_host = times.on_host.quantile(0.5);
    print_line("steps",
               fmt::format("{}{}{}: median {}, p99 {}, slowest {} (step {}){}",
                           number_text(times.pace.count), label.empty() ? "" : " " + label, whose,
                           duration_text(median), duration_text(times.pace.quantile(0.99)),
                           duration_text(slowest.times.end - slowest.times.start), slowest.step,
                           on_host < median / 10 * 9
                               ? fmt::format("; the GPU sets that pace, and the host takes {}",
                                             duration_text(on_host))
                               : ""));
  }
  if (profile.start_up() >= kMillisecond)
    print_line("start-up", duration_text(profile.start_up()) + " before step 0");
  if (const std::optional<Throughput> products = profile.throughput()) {
    print_line(
        "products",
        fmt::format("{:.3g} TFLOP a step, {:.3g} TFLOP/s{}", products->flops_per_step / 1e12,
                    products->flops_per_second / 1e12,
                    products->share_of_peak ? fmt::format(": a model FLOP utilisation of {:.1f}%",
                                                          100 * *products->share_of_peak)
                                            : ""));
  }
  if (const MemoryUse::Reading& most = profile.memory.most; most.peak != 0)
    print_line("memory", fmt::format("at most {} allocated and {} reserved{}", size_text(most.peak),
                                     size_text(most.reserved), whose));
  if (const std::optional<double> joules = profile.energy.joules_per_step())
    print_line("energy", fmt::format("{:.4g} J a step, at a mean of {:.0f} W{}", *joules,
                                     profile.energy.mean_watts().value_or(0), whose));
}

void print_tracing(const Profile& profile, std::string_view whose) {
  if (profile.is_light() && profile.work_time != 0) print_line("light", profile.light_text(whose));
  const TracingCost& cost = profile.tracing_cost;
  if (const std::optional<TracingCost::Estimate> estimate = cost.estimate()) {
    print_line("tracing",
               fmt::format("{:+.1f}% on a step{} (95% interval {:+.1f}% to {:+.1f}%, from {})",
                           100 * estimate->added, whose, 100 * estimate->least,
                           100 * estimate->most, counted(cost.windows(), "window")));
  } else if (cost.has_untraced_steps()) {
    print_line(
        "tracing",
        fmt::format("too few windows to tell its cost: {} after untraced steps, of {} needed",
                    cost.windows(), TracingCost::kFewestWindows));
  }
}

void print_gpu_time(const Profile& profile) {
  constexpr size_t kMostCausesShown = 5;
  const GpuTime& gpu = profile.gpus.pooled;
  const Nanoseconds elapsed = profile.time.elapsed;
  const auto part = [&](Nanoseconds time) {
    return fmt::format("{} ({})", duration_text(time), share_text(time, elapsed));
  };
  const bool has_several = profile.gpus.each.size() > 1;
  for (const auto& [device, one] : profile.gpus.each) {
    print_line(has_several ? fmt::format("GPU {}", device) : "GPU",
               fmt::format("busy {} and idle {} of {}", part(one.busy.total),
                           part(elapsed - one.busy.total), duration_text(elapsed)));
    print_line("busy",
               fmt::format("compute {}, communication {}, copies {}", part(one.compute.total),
                           part(one.communication.total), part(one.copies.total)));
  }
  print_line("overlap",
             fmt::format("{} of communication and {} of copies run beside other kernels",
                         share_text(profile.gpus.overlap(), gpu.communication.total),
                         share_text(gpu.copies.total - gpu.exposed_copies(), gpu.copies.total)));
  const std::vector<LedgerEntry> causes = largest_first(profile.time.idle, profile.accounts);
  std::string_view title = has_several ? "all idle" : "idle";
  for (const auto& [account, time] :
       std::span(causes).first(std::min(kMostCausesShown, causes.size()))) {
    if (title.empty() && time < elapsed / 200) break;
    print_line(std::exchange(title, ""), part(time) + " " + account.text());
  }
  if (profile.queue_full.total != 0)
    print_line("host", part(profile.queue_full.total) + " waiting for room in the launch queue");
  if (profile.module_loading.total != 0)
    print_line("host", duration_text(profile.module_loading.total) + " loading kernels");
  print_line("CUPTI",
             duration_text(profile.overhead.total) + " of overhead that it reports itself");
}

void print_one(const Profile& profile) {
  print_heading(profile.process.label());
  profile.gpus.pooled.empty() ? print_line("GPU", "no work was recorded") : print_gpu_time(profile);
  print_steps(profile, "");
  print_tracing(profile, "");
}

void print_many(const Analysis& analysis, const Inputs& inputs) {
  const std::vector<const Profile*> profiles = analysis.main_profiles();
  std::vector<Cells> table = {
      {"elapsed", "busy", "compute", "comm", "overlap", "copies", "CUPTI", "step", "process"}};
  size_t shown = 0;
  for (const Profile* profile : profiles) {
    if (shown >= kMostRanksShown && profile != analysis.straggler) continue;
    ++shown;
    const auto share = [&](Nanoseconds time) { return share_text(time, profile->time.elapsed); };
    const StepTimes* steps = profile->main_steps();
    const auto add = [&](const GpuTime& gpu, const std::string& which) {
      table.push_back({duration_text(profile->time.elapsed), share(gpu.busy.total),
                       share(gpu.compute.total), share(gpu.communication.total),
                       share_text(gpu.overlap(), gpu.communication.total), share(gpu.copies.total),
                       share(profile->overhead.total),
                       steps != nullptr ? duration_text(steps->pace.quantile(0.5)) : "-",
                       profile->name() + which});
    };
    if (profile->gpus.each.size() < 2) {
      add(profile->gpus.pooled, "");
      continue;
    }
    for (const auto& [device, gpu] : profile->gpus.each) add(gpu, fmt::format(", GPU {}", device));
  }
  print_table(table);
  if (shown < profiles.size())
    fmt::print("  and {} more; see --rank or --json\n", profiles.size() - shown);
  fmt::print("\n");
  print_steps(*profiles.front(), " on " + profiles.front()->name());
  print_tracing(*profiles.front(), " on " + profiles.front()->name());
  if (const std::string text = analysis.ranks_text(); !text.empty()) print_line("slow rank", text);
  for (const std::string& line : clock_notes(inputs.clocks)) print_line("clocks", line);
}

void print_findings(const Analysis& analysis, const Inputs& inputs) {
  print_heading("Findings");
  if (analysis.findings.empty()) {
    const bool leaves_out = analysis.main_profiles().front()->time.leaves_out_start_up();
    return fmt::print("  None.{}\n",
                      leaves_out ? " Step 0 is left out as start-up; --steps :1 looks at it." : "");
  }
  const std::vector<Headline> headlines = headlines_of(analysis);
  for (const auto& [finding, text] :
       std::span(headlines).first(std::min(kMostFindingsShown, headlines.size()))) {
    fmt::print("  {}\n", printable(finding->text));
    for (const std::string& line : finding->details) fmt::print("      {}\n", printable(line));
    fmt::print("    {}\n    {}\n", printable(text), finding->advice);
  }
  if (headlines.size() > kMostFindingsShown)
    fmt::print("  and {} more; see --json\n", headlines.size() - kMostFindingsShown);
  fmt::print("  To see the first: gputape convert {} {} -o trace.json.gz\n",
             printable(inputs.paths_text()), options_for(analysis.findings.front().worst));
}

}  // namespace

void print_summary_text(const Analysis& analysis, const Inputs& inputs, Grouping by, size_t top) {
  const std::vector<const Profile*> profiles = analysis.main_profiles();
  profiles.size() == 1 ? print_one(*profiles.front()) : print_many(analysis, inputs);
  fmt::print("\n");
  print_summary_table(analysis, by, top);
  fmt::print("\n");
  print_findings(analysis, inputs);
}

}  // namespace gputape
