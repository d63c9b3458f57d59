#include "tools/commands/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <tuple>

#include "common/file_names.hpp"
#include "tools/analysis/step_search.hpp"
#include "tools/import/trace_inputs.hpp"
#include "tools/io/human_text.hpp"
#include "tools/recording/absent_ranks.hpp"
#include "tools/terminal/messages.hpp"
#include "tools/terminal/progress.hpp"

namespace gputape {
namespace {

namespace fs = std::filesystem;

}  // namespace

void Inputs::find_local_paths() {
  std::vector<TraceInput> traces;
  for (const std::string& named : request_.paths) {
    const std::string path = downloads_.local(named);
    const std::vector<TraceInput> found = trace_inputs_at(path);
    traces.insert(traces.end(), found.begin(), found.end());
    if (found.empty()) local_paths.push_back(path);
  }
  if (traces.empty()) return;
  const std::vector<ImportedTrace> imported = import_all(traces, imports_.emplace().path());
  for (size_t index = 0; index < traces.size(); ++index) {
    foreign_files_.push_back(traces[index].path);
    for (const std::string& warning : imported[index].warnings) tell(warning);
    for (const ImportedTrace::Process& process : imported[index].processes) {
      local_paths.push_back(process.folder);
      imported_from_[process.folder] = traces[index].path;
    }
  }
}

Inputs::Inputs(InputRequest request, bool aligns)
    : filter(request.filter), request_(std::move(request)) {
  find_local_paths();
  recording = Recording::open(local_paths);
  if (!request_.process.empty()) keep_process(request_.process);
  // A capture's id says which attempt it is of.
  if (!filter.capture || !request_.attempt.text.empty()) request_.attempt.apply(recording);
  if (request_.ranks.empty() && request_.process.empty() && !filter.capture)
    absent_ranks = AbsentRanks(recording.processes).text();
  filter.time_range = request_.time.within(recording.duration());
  std::erase_if(recording.processes, [&](const ProcessRecording& process) {
    const auto has_it = [&](StepRange range) { return range.contains(process.info.rank); };
    return !request_.ranks.empty() && std::ranges::none_of(request_.ranks, has_it);
  });
  if (recording.processes.empty())
    throw std::runtime_error(
        fmt::format("no process has --rank {}; gputape info lists them", request_.ranks_text));
  if (!request_.step_on.empty()) {
    take_steps_from_ranges(recording, request_.step_on);
  } else if (request_.needs_steps || filter.steps || filter.label) {
    find_missing_steps(recording);
  }
  if (aligns) clocks = align_clocks(recording, filter, progress_bar());
}

std::set<std::string> Inputs::sources_of(const ProcessRecording& process) const {
  std::set<std::string> sources;
  for (const std::string& file : process.files) {
    const std::string folder = parent_folder(file);
    const auto foreign = imported_from_.find(folder);
    sources.insert(foreign != imported_from_.end() ? foreign->second : folder);
  }
  return sources;
}

std::string Inputs::place_of(const ProcessRecording& process) const {
  return fmt::format("{} {} {} {} {}", process.info.rank, process.info.pid, process.info.started,
                     process.attempt, recording.base_time);
}

void Inputs::keep_process(const std::string& place) {
  Process wanted;
  uint32_t attempt = 1;
  std::istringstream(place) >> wanted.rank >> wanted.pid >> wanted.started >> attempt >>
      recording.base_time;
  std::erase_if(recording.processes, [&](const ProcessRecording& process) {
    return std::tie(process.info.rank, process.info.pid, process.info.started) !=
           std::tie(wanted.rank, wanted.pid, wanted.started);
  });
  if (recording.processes.empty())
    throw std::runtime_error(fmt::format("pid {} is no longer in {}", wanted.pid, paths_text()));
  recording.processes.front().attempt = attempt;
  recording.attempts = 1;
}

void Inputs::require_something(const std::vector<ReadStats>& stats_of_processes) const {
  if (std::ranges::any_of(stats_of_processes, &ReadStats::is_chosen)) return;
  if (filter.capture) throw std::runtime_error("the recording has no capture " + *filter.capture);
  if (!filter.steps && !filter.label) {
    return tell("note: no window was ever open, so nothing was recorded");
  }
  throw std::runtime_error(fmt::format(
      "no recorded step{}{}; gputape summary --by step lists those that there are",
      filter.steps ? " is in " + filter.steps->text() : "",
      filter.label ? fmt::format("{} has the label '{}'", filter.steps ? " and" : "", *filter.label)
                   : ""));
}

void Inputs::refuse_to_overwrite(const std::string& path) const {
  std::error_code error;
  if (path == "-" || !fs::exists(path, error)) return;
  const auto has_it = [&](const std::vector<std::string>& files) {
    return std::ranges::any_of(
        files, [&](const std::string& file) { return fs::equivalent(path, file, error); });
  };
  if (has_it(foreign_files_) ||
      std::ranges::any_of(recording.processes, has_it, &ProcessRecording::files))
    throw std::runtime_error(
        fmt::format("{} is part of the recording; name another output with -o", path));
}

std::string Inputs::paths_text() const {
  constexpr size_t kMostPaths = 16;
  if (request_.paths.size() > kMostPaths)
    return fmt::format("THE_{}_INPUTS", request_.paths.size());
  std::string words;
  for (const std::string& path : request_.paths)
    words += (words.empty() ? "" : " ") +
             shell_quoted(path.starts_with('-') && path != "-" ? "./" + path : path);
  if (!request_.step_on.empty()) words += " --step-on " + shell_quoted(request_.step_on);
  return request_.attempt.text.empty() ? words : words + " --attempt " + request_.attempt.text;
}

}  // namespace gputape
