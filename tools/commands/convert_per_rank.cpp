#include "tools/commands/convert_per_rank.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <vector>

#include "tools/commands/loss_lines.hpp"
#include "tools/commands/trace_files.hpp"
#include "tools/export/trace_export.hpp"
#include "tools/export/trace_header.hpp"
#include "tools/io/human_text.hpp"
#include "tools/io/signal_cleanup.hpp"
#include "tools/terminal/messages.hpp"

namespace gputape {
namespace {

// One process for each rank, since a second file for a rank would replace the first in its readers.
void keep_one_for_each_rank(Recording& recording) {
  const auto size_of = [](const ProcessRecording& process) {
    return std::pair(!process.devices.empty(), process.bytes);
  };
  const bool has_ranks = recording.processes.front().info.rank != kNoRank;
  std::map<int64_t, ProcessRecording> kept;
  for (ProcessRecording& process : recording.processes) {
    if (!has_ranks && recording.processes.size() > 1)
      tell(fmt::format("note: {} has no rank, and is numbered {} by its start", process.label(),
                       kept.size()));
    if (!has_ranks) process.info.rank = std::ssize(kept);
    const int64_t rank = process.info.rank;
    if (rank != kNoRank && !kept.contains(rank)) {
      kept.emplace(rank, std::move(process));
      continue;
    }
    if (rank != kNoRank && size_of(process) > size_of(kept.at(rank)))
      std::swap(process, kept.at(rank));
    tell(fmt::format("note: {} is left out, as {}", process.label(),
                     rank == kNoRank ? "it has no rank" : "a larger process has its rank"));
  }
  recording.processes.clear();
  for (auto& [rank, process] : kept) recording.processes.push_back(std::move(process));
}

void warn_of_other_traces(const std::string& folder, size_t written) {
  const size_t all =
      std::ranges::count_if(std::filesystem::directory_iterator(folder), [](const auto& entry) {
        return entry.path().string().ends_with(".json") ||
               entry.path().string().ends_with(".json.gz");
      });
  if (all <= written) return;
  tell(fmt::format(
      "warning: {} also holds {} from before, which its readers will load too; use an empty folder",
      folder, counted(all - written, "trace")));
}

}  // namespace

std::string convert_each_rank(Inputs& inputs, const TraceOutput& options) {
  keep_one_for_each_rank(inputs.recording);
  const bool is_new = std::filesystem::create_directories(options.output);
  if (is_new) signal_cleanup::add_if_empty(options.output);
  std::vector<ReadStats> stats_of_processes;
  std::deque<TraceFiles> files;
  try {
    for (ProcessRecording& process : inputs.recording.processes) {
      const std::string path =
          fmt::format("{}/rank{}.pt.trace.json.gz", options.output, process.info.rank);
      inputs.refuse_to_overwrite(path);
      Recording alone;
      alone.base_time = inputs.recording.base_time;
      alone.processes.push_back(std::move(process));
      TraceFiles& file = files.emplace_back(inputs, header_of(alone, options.clock == "monotonic"),
                                            path, format_of(path), 0);
      file.ask_for_a_step();
      stats_of_processes.push_back(export_trace(alone, inputs.filter, file).front());
      file.close();
      process = std::move(alone.processes.front());
    }
    inputs.require_something(stats_of_processes);
  } catch (...) {
    files.clear();
    if (std::error_code ignored; is_new) std::filesystem::remove(options.output, ignored);
    throw;
  }
  signal_cleanup::uninterrupted([&] {
    for (TraceFiles& file : files) file.publish();
  });
  warn_of_other_traces(options.output, files.size());
  tell_of_losses(inputs, stats_of_processes, true);
  return fmt::format("wrote {} in {}", counted(files.size(), "trace"), options.output);
}

}  // namespace gputape
