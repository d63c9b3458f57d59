#include "tools/launch/job_upload.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "common/environment.hpp"
#include "tools/io/child_process.hpp"
#include "tools/io/human_text.hpp"
#include "tools/launch/python_task.hpp"
#include "tools/recording/ending.hpp"
#include "tools/recording/find_segments.hpp"
#include "writers/segment/folders.hpp"

namespace gputape {
namespace {

// Other ranks may share the run's folder, and still be at work.
bool has_ended_here(const std::filesystem::path& folder) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  if (!folder.filename().string().starts_with(segment::process_folder_prefix(host.data())))
    return false;
  try {
    const std::vector<std::string> segments = find_segments(folder);
    return !segments.empty() && is_gone(Recording::open({segments.back()}).processes.front().info);
  } catch (const std::exception&) {
    return true;  // It was killed within its last segment's first block.
  }
}

}  // namespace

std::string upload_hook(const std::string& url) {
  // The job may change its PATH, and with it which Python is found.
  std::string command = "PATH=" + shell_quoted(variable("PATH")) + " nice";
  for (const std::string& word : python_command({"upload-segment", url, std::to_string(getpid())}))
    command += " " + shell_quoted(word);
  return command;
}

bool finish_upload(const std::set<std::filesystem::path>& process_folders, const std::string& url) {
  std::vector<std::string> words = {"finish-upload", url};
  bool has_failed_elsewhere = false;
  for (const std::filesystem::path& folder : process_folders) {
    if (has_ended_here(folder)) {
      words.push_back(folder);
      continue;
    }
    for (const auto& file : std::filesystem::directory_iterator(folder))
      has_failed_elsewhere = has_failed_elsewhere || file.path().extension() == ".failed";
  }
  return ChildProcess(python_command(std::move(words))).wait() == 0 && !has_failed_elsewhere;
}

}  // namespace gputape
