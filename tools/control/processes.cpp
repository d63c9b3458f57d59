#include "tools/control/processes.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "common/clock.hpp"
#include "common/file_names.hpp"
#include "tools/recording/ending.hpp"
#include "tools/recording/find_segments.hpp"

namespace gputape::control {
namespace {

std::string stem_of(const Target& target, const std::string& id) {
  return target.folder + kFolder + "/" + id;
}

uid_t owner_of(const std::string& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 ? status.st_uid : geteuid();
}

bool is_steerable(const std::string& folder) {
  return geteuid() == 0 || owner_of(folder) == geteuid();
}

void require_owner(const std::string& folder) {
  if (is_steerable(folder)) return;
  throw std::runtime_error(
      fmt::format("only the owner of {} (user {}) can steer its job", folder, owner_of(folder)));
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

void send(const Target& target, const std::string& id, const Message& request) {
  require_owner(target.folder);
  const std::string folder = target.folder + kFolder;
  struct stat owner{};
  // What root makes must be the job's to write in.
  const bool is_made = mkdir(folder.c_str(), 0700) == 0 &&
                       stat(target.folder.c_str(), &owner) == 0 &&
                       (geteuid() != 0 || lchown(folder.c_str(), owner.st_uid, owner.st_gid) == 0);
  const int error = is_made || errno == EEXIST
                        ? request.write(stem_of(target, id) + std::string(kRequestSuffix))
                        : errno;
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot write in " + folder);
}

}  // namespace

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

std::string new_id() {
  std::random_device chance;
  return fmt::format("{}-{:08x}{:08x}", utc_stamp(read_clock(CLOCK_REALTIME)), chance(), chance());
}

std::optional<Message> take_reply(const Target& target, const std::string& id) {
  const std::string path = stem_of(target, id) + std::string(kReplySuffix);
  std::optional<Message> reply = Message::read(path);
  if (reply) unlink(path.c_str());
  return reply;
}

void ask(std::vector<Target>& targets, const Message& request, int64_t timeout) {
  const std::string id = new_id();
  for (Target& target : targets) {
    target.reply.reset();
    if (target.ending.empty()) send(target, id, request);
  }
  const auto is_settled = [&](Target& target) {
    const bool had_ended = !target.reply && target.has_ended();
    if (!target.reply) target.reply = take_reply(target, id);
    return target.reply || had_ended;
  };
  const int64_t deadline = monotonic_now() + timeout;
  while (std::ranges::count_if(targets, is_settled) != std::ssize(targets) &&
         monotonic_now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  // A process that wakes up later must not act on it.
  for (Target& target : targets) {
    if (!target.reply) unlink((stem_of(target, id) + std::string(kRequestSuffix)).c_str());
  }
}

}  // namespace gputape::control
