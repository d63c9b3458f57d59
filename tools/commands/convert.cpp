#include "tools/commands/convert.hpp"

#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "common/units.hpp"
#include "tools/commands/convert_parquet.hpp"
#include "tools/commands/convert_per_rank.hpp"
#include "tools/commands/errors.hpp"
#include "tools/commands/loss_lines.hpp"
#include "tools/commands/trace_files.hpp"
#include "tools/export/trace_export.hpp"
#include "tools/export/trace_header.hpp"
#include "tools/io/human_text.hpp"
#include "tools/terminal/messages.hpp"

namespace gputape {
namespace {

constexpr uint64_t kLeastPartSize = 50'000;

uint64_t parse_part_size(const TraceOutput& options) {
  if (options.split.empty()) return 0;
  if (options.output == "-")
    throw UsageError("--split writes several files, so -o must name one, not -");
  try {
    const uint64_t size = parse_size(options.split);
    if (size < kLeastPartSize)
      throw std::invalid_argument("expected at least " + size_text(kLeastPartSize));
    return size;
  } catch (const std::invalid_argument& error) {
    throw UsageError(fmt::format("--split {}: {}", options.split, error.what()));
  }
}

void refuse_url(const std::string& input, const TraceOutput& options) {
  const std::string& url = options.output;
  if (url.find("://") == std::string::npos || is_store_url(url)) return;
  const char* upload = url.starts_with("gs://") ? "gcloud storage cp -" : "curl -T -";
  throw UsageError(fmt::format(
      "gputape writes only local files and s3:// URLs; pipe it instead: gputape convert {} -o - "
      "{}| {} {}",
      shell_quoted(input), url.ends_with(".gz") ? "| gzip " : "", upload, shell_quoted(url)));
}

TraceFormat chosen_format(const TraceOutput& options) {
  if (options.format.empty()) return format_of(options.per_rank ? ".json.gz" : options.output);
  try {
    return format_of("." + options.format);
  } catch (const UsageError&) {
    throw UsageError(
        fmt::format("--format {}: expected json, json.gz, pftrace or parquet", options.format));
  }
}

std::string convert_together(const Inputs& inputs, const TraceOutput& options) {
  TraceFiles files(inputs, header_of(inputs.recording, options.clock == "monotonic"),
                   options.output, chosen_format(options), parse_part_size(options));
  const std::vector<ReadStats> stats_of_processes =
      export_trace(inputs.recording, inputs.filter, files);
  inputs.require_something(stats_of_processes);
  std::string outcome = files.publish();
  tell_of_losses(inputs, stats_of_processes, true);
  return outcome;
}

}  // namespace

void check_output(const std::string& input, const TraceOutput& options) {
  refuse_url(input, options);
  chosen_format(options);
  parse_part_size(options);
  if (!options.clock.empty() && options.clock != "wall" && options.clock != "monotonic")
    throw UsageError(fmt::format("--clock {}: expected wall or monotonic", options.clock));
  if (options.per_rank &&
      (options.output == "-" || !options.split.empty() || !options.format.empty()))
    throw UsageError(
        "--per-rank writes a folder of .json.gz files; drop --split and --format, and name it with "
        "-o");
}

void convert(InputRequest request, TraceOutput options) {
  check_output(request.paths.front(), options);
  const StagedOutput output(options.output);
  options.output = output.path();
  Inputs inputs(std::move(request));
  const std::string outcome =
      options.per_rank ? convert_each_rank(inputs, options) : convert_together(inputs, options);
  for (const std::string& line : clock_notes(inputs.clocks)) tell("note: " + line);
  if (options.output != "-" && !options.is_quiet) tell(output.deliver(outcome));
}

Command convert_command() {
  const auto inputs = std::make_shared<InputOptions>();
  const auto trace = std::make_shared<TraceOutput>();
  const Argument output{"-o,--output", "OUT", &trace->output,
                        "A .json, .json.gz or .pftrace file, here or at an s3:// URL, or - for "
                        "JSON on standard output",
                        kRequired};
  const std::vector<Argument> form = {
      {"--split", "SIZE", &trace->split,
       "Write parts of about this size, uncompressed, that each open alone"},
      {"--per-rank", "", &trace->per_rank,
       "OUT is a folder for HolisticTraceAnalysis or TensorBoard"},
      {"--format", "json|json.gz|pftrace|parquet", &trace->format,
       "In place of OUT's extension. With parquet, OUT is a folder of tables"},
      {"--clock", "wall|monotonic", &trace->clock,
       "The clock of the trace's base time (default: wall)"}};
  return {"convert", "Make a Chrome or Perfetto trace of a recording, or Parquet tables",
          "gputape convert tape --steps 200:203 -o trace.json.gz",
          std::vector{output, inputs->communication_argument()} + inputs->arguments() + form,
          [inputs, trace] {
            if (trace->format == "parquet") {
              convert_to_parquet(*inputs, *trace);
            } else {
              convert(inputs->parse(), *trace);
            }
            return 0;
          }};
}

}  // namespace gputape
