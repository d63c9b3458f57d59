#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "tools/analysis/comparison.hpp"
#include "tools/commands/command.hpp"
#include "tools/commands/errors.hpp"
#include "tools/commands/grouping_option.hpp"
#include "tools/commands/loss_lines.hpp"
#include "tools/io/human_text.hpp"
#include "tools/recording/whole_steps.hpp"
#include "tools/terminal/messages.hpp"
#include "tools/terminal/progress.hpp"
#include "tools/terminal/script_output.hpp"
#include "tools/terminal/table.hpp"
#include "writers/trace/utf8.hpp"

namespace gputape {
namespace {

struct DiffOptions {
  InputOptions inputs;  // With two paths.
  GroupingOption by;
  std::string fail_above;
  size_t top = 15;
  bool json = false;
};

Side read_side(InputRequest request, const std::string& path, const GroupingOption& grouping) {
  const std::vector<Grouping> candidates = grouping.candidates();
  request.paths = {path};
  Inputs inputs(std::move(request), false);
  keep_whole_steps(inputs.recording, inputs.filter);
  const Analysis analysis(inputs.recording, inputs.filter, candidates, progress_bar());
  inputs.require_something(analysis.stats_of_processes);
  tell_of_losses(inputs, analysis.stats_of_processes, false);
  for (const std::string& line : analysis.warnings()) tell("warning: " + line);
  return {analysis, grouping.choose(analysis)};
}

std::optional<double> parse_limit(std::string_view text) {
  if (text.empty()) return std::nullopt;
  double percent = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), percent);
  // Without the sign, 0.05 could mean either.
  if (error != std::errc() || std::string_view(end, text.end()) != "%" || !std::isfinite(percent) ||
      percent < 0)
    throw UsageError(fmt::format("--fail-above {}: expected a percentage, such as 5%", text));
  return percent;
}

double percent_of(double before, double after) {
  return before == 0 ? 0 : (after - before) / before * 100;
}
std::string time_text(double time) { return duration_text(std::llround(time)); }
std::string signed_text(double time) { return (time < 0 ? "-" : "+") + time_text(std::abs(time)); }

Value to_json(const Side& a, const Side& b, const std::vector<Change>& changes, bool has_failed) {
  const auto totals = [](const Side& side) {
    return Members{{"steps", side.steps},
                   {"step_ns", side.step_time},
                   {"mean_step_ns", side.mean_step},
                   {"gpu_ns", side.gpu_time}};
  };
  List rows;
  for (const Change& change : changes) {
    rows.emplace_back(Members{{"name", change.name},
                              {"status", change.status()},
                              {"a_ns", change.before.time},
                              {"b_ns", change.after.time},
                              {"change_ns", change.size()},
                              {"a_count", change.before.count},
                              {"b_count", change.after.count}});
  }
  return Members{{"by", kGroupingNames[static_cast<size_t>(a.by)]},
                 {"a", totals(a)},
                 {"b", totals(b)},
                 {"failed", has_failed},
                 {"why", why_step_changed(a, b)},
                 {"rows", std::move(rows)}};
}

void print_text(const Side& a, const Side& b, std::vector<Change> changes, size_t top) {
  print_heading(a.steps == 0 ? "For the whole run, as there are no steps"
                             : fmt::format("For each step, of {} in A and {} in B",
                                           number_text(a.steps), number_text(b.steps)));
  const auto print_total = [](const char* title, double before, double after) {
    if (before != 0 || after != 0)
      fmt::print("  {:<12}{} -> {} ({:+.1f}%)\n", title, time_text(before), time_text(after),
                 percent_of(before, after));
  };
  print_total("median step", a.step_time, b.step_time);
  print_total("mean step", a.mean_step, b.mean_step);
  print_total("GPU time", a.gpu_time, b.gpu_time);
  if (const std::string why = why_step_changed(a, b); !why.empty())
    fmt::print("  {:<12}{}\n", "longer", printable(why));
  std::erase_if(changes, [](const Change& change) {
    return change.size() == 0 && change.before.count == change.after.count;
  });
  if (changes.empty())
    return fmt::print("\n  No {} has changed.\n", kGroupingNames[static_cast<size_t>(a.by)]);

  DistinctNames distinct;
  std::vector<Cells> table = {{"change", "", a.has_gpu ? "GPU in A" : "host in A", "in B", "count",
                               std::string(kGroupingNames[static_cast<size_t>(a.by)])}};
  for (const Change& change : std::span(changes).first(std::min(top, changes.size()))) {
    const bool is_kept = change.before.count != 0 && change.after.count != 0;
    table.push_back(
        {signed_text(change.size()),
         is_kept ? fmt::format("{:+.1f}%", percent_of(change.before.time, change.after.time))
                 : change.status(),
         time_text(change.before.time), time_text(change.after.time),
         fmt::format("{:.4g} -> {:.4g}", change.before.count, change.after.count),
         distinct.of(change.name, Row{change.name}.shown_name(a.by))});
  }
  fmt::print("\n");
  print_table(table);
  if (changes.size() > top)
    fmt::print("  and {} more; see --top or --json\n", number_text(changes.size() - top));
}

int run_diff(const DiffOptions& options) {
  const std::optional<double> limit = parse_limit(options.fail_above);
  const InputRequest request = options.inputs.parse_for_analysis();
  const std::vector<std::string>& paths = request.paths;
  const Side a = read_side(request, paths.at(0), options.by);
  const Side b = read_side(request, paths.at(1), options.by);
  const auto require_alike = [&](bool in_a, bool in_b, const char* what) {
    if (in_a == in_b) return;
    throw std::runtime_error(
        fmt::format("{} has {} and {} has none, so they cannot be compared; record both alike",
                    paths[in_a ? 0 : 1], what, paths[in_a ? 1 : 0]));
  };
  require_alike(a.has_gpu, b.has_gpu, "GPU work");
  require_alike(a.steps != 0, b.steps != 0, "steps");
  if (limit && a.step_time == 0 && a.gpu_time == 0)
    throw std::runtime_error(
        paths[0] + " has neither steps nor GPU work, so --fail-above has nothing to check");

  const double rise =
      std::max(percent_of(a.step_time, b.step_time), percent_of(a.gpu_time, b.gpu_time));
  const bool has_failed = limit && rise > *limit;
  const std::vector<Change> changes = changes_between(a, b);
  options.json ? print_json(to_json(a, b, changes, has_failed))
               : print_text(a, b, changes, options.top);
  if (has_failed)
    tell(fmt::format("B is {:.1f}% slower, which is above {}", rise, options.fail_above));
  return has_failed ? kExitCheckFailed : 0;
}

}  // namespace

Command diff_command() {
  const auto options = std::make_shared<DiffOptions>();
  std::vector<std::string>& paths = options->inputs.paths;
  paths.resize(2);
  const std::vector<Argument> sides = {{"A", "", &paths.front(), kInputsHelp, kRequired},
                                       {"B", "", &paths.back(), "Likewise", kRequired}};
  const std::vector<Argument> own = {
      options->by.argument(),
      options->inputs.communication_argument(),
      {"--top", "N", &options->top, "How many rows to show (default: 15)"},
      {"--fail-above", "N%", &options->fail_above,
       "Exit with 3 if the median step or its GPU time rose by more"},
      {"--json", "", &options->json, "Print JSON, whatever --top says"}};
  return {"diff", "Say what takes more or less time in each step of B than of A",
          "gputape diff before after --steps 5: --fail-above 5%",
          sides + options->inputs.filter_arguments() + own,
          [options] { return run_diff(*options); }};
}

}  // namespace gputape
