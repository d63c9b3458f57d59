#include "tools/control/processes.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "common/file_names.hpp"
#include "tools/recording/ending.hpp"
#include "tools/recording/find_segments.hpp"

namespace gputape::control {
namespace {

uid_t owner_of(const std::string& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 ? status.st_uid : geteuid();
}

bool is_steerable(const std::string& folder) {
  return geteuid() == 0 || owner_of(folder) == geteuid();
}

// A volume may be anybody's to write in, and hold the jobs of several users.
std::vector<std::string> own_folders_in(const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  std::vector<std::string> own;
  std::string foreign;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (std::error_code ignored;
        !entry.is_directory(ignored) || entry.path().filename() == "lost+found")
      continue;
    if (!is_steerable(entry.path())) {
      foreign = entry.path();
    } else if (!find_segments(entry.path()).empty()) {
      own.push_back(entry.path());
    }
  }
  if (own.empty()) require_owner(foreign.empty() ? folder : foreign);
  return own.empty() ? std::vector{folder} : own;
}

}  // namespace

void require_owner(const std::string& folder) {
  if (is_steerable(folder)) return;
  throw std::runtime_error(
      fmt::format("only the owner of {} (user {}) can steer its job", folder, owner_of(folder)));
}

bool Target::has_ended() const {
  Process facts = process;
  facts.pid_space = pid_space;
  return !ending.empty() || is_gone(facts);
}

std::vector<Target> find_targets(const std::string& folder) {
  Recording recording = Recording::open(own_folders_in(folder));
  recording.keep_attempt(recording.attempts);
  std::vector<Target> targets;
  for (const ProcessRecording& process : recording.processes) {
    Target& target = targets.emplace_back();
    target.folder = parent_folder(process.files.back());
    target.label = process.label();
    target.host = process.info.host.view;
    target.pid_space = process.info.pid_space.view;
    target.process.pid = process.info.pid;
    target.process.rank = process.info.rank;
    target.process.start_ticks = process.info.start_ticks;
    if (!process.blocks.empty())
      target.records =
          process.blocks.back().header.records_before + process.blocks.back().header.records;
    const Ending ending = ending_of(process);
    if (ending.kind != "running" && (ending.kind != "unknown" || target.has_ended()))
      target.ending = ending.text;
  }
  return targets;
}

}  // namespace gputape::control
