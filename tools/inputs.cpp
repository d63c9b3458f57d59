#include "tools/inputs.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <atomic>

#include "tools/errors.hpp"
#include "tools/findings.hpp"
#include "tools/kineto/import_trace.hpp"
#include "tools/parallel.hpp"
#include "tools/time_range.hpp"
#include "tools/timeline/steps.hpp"
#include "tools/words.hpp"

namespace gputape {
namespace {

namespace fs = std::filesystem;

// "0,2,4:8", or as schedulers write it, "0-3".
std::vector<StepRange> parse_ranks(std::string_view list) {
  std::vector<StepRange> ranks;
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), item.size() + 1));
    try {
      const size_t dash = item.find('-');
      ranks.push_back(dash == std::string_view::npos
                          ? StepRange::parse(item)
                          : StepRange{parse_count(item.substr(0, dash)),
                                      parse_count(item.substr(dash + 1)) + 1});
    } catch (const std::invalid_argument&) {
      throw UsageError(
          fmt::format("--rank {}: expected ranks, such as 0,2 or 4:8 for 4 to 7", list));
    }
  }
  return ranks;
}

bool is_kineto_trace(const fs::path& path) {
  const auto has = [&](const char* extension) {
    return strcasecmp(path.extension().c_str(), extension) == 0;
  };
  std::error_code error;
  return (has(".json") || has(".gz")) && fs::is_regular_file(path, error);
}

std::vector<std::string> traces_in(const std::string& path) {
  if (!fs::is_directory(path))
    return is_kineto_trace(path) ? std::vector{path} : std::vector<std::string>();
  std::vector<std::string> traces;
  if (!find_segments(path).empty()) return traces;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (is_kineto_trace(entry.path()) && !entry.path().filename().string().starts_with('.'))
      traces.push_back(entry.path());
  }
  std::ranges::sort(traces);
  return traces;
}

}  // namespace

Inputs::Inputs(const InputOptions& options, bool aligns) : options_(options) {
  const TimeRange time = TimeRange::parse(options.time);
  const std::vector<StepRange> ranks = parse_ranks(options.ranks);
  try {
    if (!options.steps.empty()) choice.steps = StepRange::parse(options.steps);
  } catch (const std::invalid_argument& error) {
    throw UsageError(fmt::format("--steps {}: {}", options.steps, error.what()));
  }
  choice.label = options.label;
  if (!options.capture.empty()) choice.capture = options.capture;

  recording = Recording::open(import_traces());
  choice.window = time.within(recording.duration());
  std::erase_if(recording.processes, [&](const ProcessRecording& process) {
    const auto has_it = [&](StepRange range) { return range.contains(process.process.rank); };
    return !ranks.empty() && std::ranges::none_of(ranks, has_it);
  });
  if (recording.processes.empty())
    throw std::runtime_error(
        fmt::format("no process has --rank {}; gputape info lists them", options.ranks));
  if (aligns) clocks = align_clocks(recording, choice);
}

// Gives the paths to open. Each trace takes a core.
std::vector<std::string> Inputs::import_traces() {
  std::vector<std::string> paths;
  for (const std::string& path : options_.paths) {
    const std::vector<std::string> found = traces_in(path);
    traces_.insert(traces_.end(), found.begin(), found.end());
    if (found.empty()) paths.push_back(path);
  }
  if (traces_.empty()) return paths;

  constexpr size_t kMostThreads = 8;
  const TemporaryFolder& folder = imports_.emplace();
  std::vector<kineto::ImportedTrace> imported(traces_.size());
  std::atomic<size_t> next{0};
  in_parallel(threads_for(traces_.size(), kMostThreads), [&](size_t /*thread*/) {
    for (size_t index = next++; index < traces_.size(); index = next++)
      imported[index] = kineto::import_trace(traces_[index], folder.path());
  });
  folder.note_contents();
  for (const kineto::ImportedTrace& trace : imported) {
    for (const std::string& warning : trace.warnings) tell(warning);
    paths.push_back(trace.folder);
  }
  return paths;
}

void Inputs::keep_whole_steps() {
  std::optional<StepRange> common;
  for (const ProcessRecording& process : recording.processes) {
    if (!choice.has_window() && (process.is_imported() || process.end)) continue;
    StepRange whole{StepRange::kNoEnd, 0};
    find_steps(process, recording.base_time, choice.steps.value_or(StepRange()),
               [&](const Step& step) {
                 if (step.unfinished || step.times.start < choice.window.start ||
                     step.times.end > choice.window.end)
                   return;
                 const auto number = static_cast<uint64_t>(step.number);
                 whole = {std::min(whole.first, number), std::max(whole.end, number + 1)};
               });
    if (whole.end == 0) continue;
    common = common
                 ? StepRange{std::max(common->first, whole.first), std::min(common->end, whole.end)}
                 : whole;
  }
  if (!common || common->first >= common->end) return;
  choice.steps = common;
  choice.window = {};
}

void Inputs::require_something(const std::vector<Tally>& tallies) const {
  if (std::ranges::any_of(tallies, &Tally::is_chosen)) return;
  if (choice.capture) throw std::runtime_error("the recording has no capture " + *choice.capture);
  if (!choice.steps && !choice.label) {
    return tell("note: no window was ever open, so nothing was recorded");
  }
  throw std::runtime_error(fmt::format(
      "no recorded step{}{}; gputape summary --by step lists those that there are",
      choice.steps ? " is in " + choice.steps->text() : "",
      choice.label ? fmt::format("{} has the label '{}'", choice.steps ? " and" : "", *choice.label)
                   : ""));
}

void Inputs::tell_of_losses(const std::vector<Tally>& tallies, bool notes) const {
  for (const std::string& flaw : recording.flaws) tell("warning: " + flaw);
  for (size_t index = 0; index < tallies.size(); ++index) {
    const ProcessRecording& process = recording.processes[index];
    const std::string whose = tallies.size() > 1 ? process.label() + ": " : "";
    const Ending ending = ending_of(process, recording);
    // A capture is converted once it is whole.
    if (!ending.is_whole && !choice.capture && !options_.is_live)
      tell(fmt::format("warning: {}{}, so its last records are missing", whose, ending.text));
    for (const Finding& finding : findings_of(process, tallies[index])) {
      if (finding.is_loss || notes)
        tell((finding.is_loss ? "warning: " : "note: ") + whose + finding.text);
    }
  }
}

void Inputs::refuse_to_overwrite(const std::string& path) const {
  std::error_code error;
  if (path == "-" || !fs::exists(path, error)) return;
  const auto has_it = [&](const std::vector<std::string>& files) {
    return std::ranges::any_of(
        files, [&](const std::string& file) { return fs::equivalent(path, file, error); });
  };
  if (has_it(traces_) || std::ranges::any_of(recording.processes, has_it, &ProcessRecording::files))
    throw std::runtime_error(
        fmt::format("{} is part of the recording; name another output with -o", path));
}

std::string Inputs::as_words() const {
  constexpr size_t kMostPaths = 16;
  if (options_.paths.size() > kMostPaths)
    return fmt::format("THE_{}_INPUTS", options_.paths.size());
  std::string words;
  for (const std::string& path : options_.paths)
    words += (words.empty() ? "" : " ") + shell_quoted(path.starts_with('-') ? "./" + path : path);
  return words;
}

}  // namespace gputape
