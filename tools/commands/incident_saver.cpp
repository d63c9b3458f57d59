#include "tools/commands/incident_saver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/clock.hpp"
#include "tools/io/output_file.hpp"
#include "tools/launch/installation.hpp"
#include "writers/trace/utf8.hpp"

namespace gputape {
namespace {

constexpr size_t kMostRanksInTrace = 8;

// The job may have been restarted since.
std::string attempt_of(uint64_t process, const live::LiveJob& job, const std::string& path) {
  for (const live::LiveProcess* shown : job.shown()) {
    if (shown->id == process && shown->ending.empty()) return "last";
  }
  const Recording recording = Recording::open({path});
  const auto found = std::ranges::find(recording.processes, process, &ProcessRecording::id);
  return found != recording.processes.end() ? std::to_string(found->attempt) : "last";
}

}  // namespace

IncidentSaver::IncidentSaver(Incident incident, const live::LiveJob& job,
                             const std::string& recording, const std::string& output)
    : incident_(std::move(incident)),
      destination_(output + "/" + utc_stamp(read_clock(CLOCK_REALTIME)) + "-" + incident_.name),
      folder_(output + "/.partial-XXXXXX") {
  const std::string explanation = folder_.path() + "/explanation.txt";
  write_whole_file(explanation, printable(incident_.text) + "\n\n");

  const std::string command = own_executable();
  const std::string attempt = "--attempt=" + attempt_of(incident_.process, job, recording);
  std::vector<std::string> convert = {command,
                                      "convert",
                                      attempt,
                                      recording,
                                      incident_.choice + "=" + incident_.of_trace,
                                      "-o",
                                      folder_.path() + "/trace.json.gz"};
  if (job.shown().size() > kMostRanksInTrace && incident_.rank != kNoRank) {
    const int64_t first = incident_.rank - incident_.rank % static_cast<int64_t>(kMostRanksInTrace);
    convert.push_back(
        fmt::format("--rank={}:{}", first, first + static_cast<int64_t>(kMostRanksInTrace)));
  }
  // The trace comes first, as its segments may soon be deleted.
  commands_ = {
      {convert, folder_.path() + "/convert.log"},
      {{command, "summary", attempt, recording, incident_.choice + "=" + incident_.of_summary},
       explanation}};
  if (incident_.has_stall) commands_.push_back({{command, "hang", recording}, explanation});
}

std::optional<std::string> IncidentSaver::go_on() {
  if (child_) {
    const std::optional<int> status = child_->status_if_ended();
    if (!status) return std::nullopt;
    has_failed_ = has_failed_ || status != 0;
  }
  if (!commands_.empty()) {
    child_.emplace(commands_.front().first, commands_.front().second);
    commands_.pop_front();
    return std::nullopt;
  }
  if (!has_failed_) std::filesystem::remove(folder_.path() + "/convert.log");
  std::filesystem::rename(folder_.path(), destination_);
  return fmt::format("{}; {} {}", incident_.text,
                     has_failed_ ? "could not save all of it, see the messages in" : "saved in",
                     destination_);
}

}  // namespace gputape
