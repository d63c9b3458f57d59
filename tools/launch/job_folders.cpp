#include "tools/launch/job_folders.hpp"

#include <fmt/format.h>

#include <optional>

#include "common/proc.hpp"
#include "tools/recording/ending.hpp"
#include "tools/recording/find_segments.hpp"

namespace gputape {

namespace fs = std::filesystem;

std::set<fs::path> process_folders(const fs::path& run_folder) {
  std::error_code error;
  std::set<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(run_folder, error)) {
    if (entry.is_directory(error)) folders.insert(entry.path());
  }
  return folders;
}

// After an exec the job has several folders, and the status belongs to the last.
void note_end(const std::set<fs::path>& new_folders, const JobEnd& end, const RunnerLink* link) {
  std::optional<std::pair<Nanoseconds, fs::path>> latest;
  for (const fs::path& folder : new_folders) {
    if (folder.filename().string().find(fmt::format("-{}-", end.pid)) == std::string::npos)
      continue;
    try {
      // Any segment says whose it is, and the first is whole more often than the last.
      const std::vector<std::string> segments = find_segments(folder);
      if (segments.empty()) continue;
      const Recording recording = Recording::open({segments.front()});
      const Process& process = recording.processes.front().info;
      if (process.pid != static_cast<uint32_t>(end.pid) || process.pid_space.view != pid_space())
        continue;
      latest = std::max(latest, std::optional(std::pair(process.started, folder)));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `info` will report it.
    }
  }
  if (!latest) return;
  note_wait_status(latest->second, end.wait_status, link != nullptr ? link->stop_cause.data() : "");
}

}  // namespace gputape
