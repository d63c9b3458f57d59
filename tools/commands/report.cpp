#include <fmt/format.h>

#include <vector>

#include <memory>
#include "tools/commands/command.hpp"
#include "tools/commands/errors.hpp"
#include "tools/commands/loss_lines.hpp"
#include "tools/io/human_text.hpp"
#include "tools/io/output_file.hpp"
#include "tools/report/page.hpp"
#include "tools/terminal/messages.hpp"
#include "tools/terminal/progress.hpp"

namespace gputape {
namespace {

struct ReportOptions {
  InputOptions inputs;
  std::string output;
};

int run_report(const ReportOptions& options) {
  const std::string& named = options.output;
  if ((named.find("://") != std::string::npos && !is_store_url(named)) ||
      (named != "-" && !named.ends_with(".html") && !named.ends_with(".htm")))
    throw UsageError(fmt::format(
        "-o {}: expected a local file or s3:// URL that ends in .html, or - for standard output",
        named));
  const StagedOutput output(named);
  const std::string& path = output.path();
  const Inputs inputs(options.inputs.parse_for_analysis());
  const Analysis analysis(
      inputs.recording, inputs.filter,
      {Grouping::Kernel, Grouping::Op, Grouping::Module, Grouping::Line, Grouping::Range},
      progress_bar());
  inputs.require_something(analysis.stats_of_processes);
  tell_of_losses(inputs, analysis.stats_of_processes, false);
  inputs.refuse_to_overwrite(path);
  const std::string page = report::page(
      {inputs.recording, inputs.clocks, inputs.paths_text(), inputs.absent_ranks}, analysis);
  write_whole_file(path, page);
  if (path != "-")
    tell(output.deliver(
        fmt::format("wrote {} ({}); open it in a browser", path, size_text(page.size()))));
  return 0;
}

}  // namespace

Command report_command() {
  const auto options = std::make_shared<ReportOptions>();
  const Argument output{"-o,--output", "FILE.html", &options->output,
                        "The page, here or at an s3:// URL", kRequired};
  return {
      "report", "Write the summary as one web page, with plots",
      "gputape report tape -o report.html",
      std::vector{output, options->inputs.communication_argument()} + options->inputs.arguments(),
      [options] { return run_report(*options); }};
}

}  // namespace gputape
