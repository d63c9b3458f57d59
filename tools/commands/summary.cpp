#include <memory>
#include <vector>

#include "tools/analysis/analysis.hpp"
#include "tools/commands/command.hpp"
#include "tools/commands/errors.hpp"
#include "tools/commands/grouping_option.hpp"
#include "tools/commands/loss_lines.hpp"
#include "tools/commands/summary_data.hpp"
#include "tools/commands/summary_text.hpp"
#include "tools/terminal/messages.hpp"
#include "tools/terminal/progress.hpp"
#include "tools/terminal/script_output.hpp"

namespace gputape {
namespace {

struct SummaryOptions {
  InputOptions inputs;
  GroupingOption by;
  size_t top = 10;
  bool json = false;
  bool csv = false;
};

int run_summary(const SummaryOptions& options) {
  if (options.json && options.csv) throw UsageError("give either --json or --csv");
  const std::vector<Grouping> groupings = options.by.candidates();
  const Inputs inputs(options.inputs.parse_for_analysis());
  const Analysis analysis(inputs.recording, inputs.filter, groupings, progress_bar());
  inputs.require_something(analysis.stats_of_processes);
  tell_of_losses(inputs, analysis.stats_of_processes, false);
  for (const std::string& line : analysis.warnings()) tell("warning: " + line);
  const Grouping by = options.by.choose(analysis);
  if (options.json) {
    print_json(summary_json(analysis, inputs, by));
  } else if (options.csv) {
    print_summary_csv(analysis, by);
  } else {
    print_summary_text(analysis, inputs, by, options.top);
  }
  return 0;
}

}  // namespace

Command summary_command() {
  const auto options = std::make_shared<SummaryOptions>();
  const std::vector<Argument> own = {
      options->by.argument(),
      options->inputs.communication_argument(),
      {"--top", "N", &options->top, "How many rows to show (default: 10)"},
      {"--json", "", &options->json, "Print JSON, whatever --top says"},
      {"--csv", "", &options->csv, "Print the rows as CSV, whatever --top says"}};
  return {"summary", "Say where the GPU's time went, and what holds it back",
          "gputape summary tape --by module --steps 10:", options->inputs.arguments() + own,
          [options] { return run_summary(*options); }};
}

}  // namespace gputape
