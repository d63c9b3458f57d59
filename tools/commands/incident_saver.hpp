#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/io/child_process.hpp"
#include "tools/io/temporary_folder.hpp"
#include "tools/live/live_job.hpp"

namespace gputape {

// A slow step or a hang.
struct Incident {
  std::string name;
  std::string text;
  uint64_t process = 0;
  int64_t rank = kNoRank;
  Nanoseconds excess = 0;
  std::string choice;    // An option of convert and summary,
  std::string of_trace;  // and its value for each.
  std::string of_summary;
  bool has_stall = false;  // For `gputape hang`.
};

// Saves an incident's trace and explanation in a folder of its own. Other processes make them, one
// at a time, so that the watch does not fall behind.
class IncidentSaver {
 public:
  IncidentSaver(Incident incident, const live::LiveJob& job, const std::string& recording,
                const std::string& output);

  // It never waits. Gives the outcome in words, once there is one.
  std::optional<std::string> go_on();

 private:
  const Incident incident_;
  const std::string destination_;
  TemporaryFolder folder_;
  std::deque<std::pair<std::vector<std::string>, std::string>> commands_;  // With their output.
  std::optional<ChildProcess> child_;
  bool has_failed_ = false;
};

}  // namespace gputape
