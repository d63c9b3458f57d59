#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace gputape {

// A shell gives this plus the signal as the status of a process that died of one.
constexpr int kShellSignalBase = 128;

// The kernel discards a child's status while SIGCHLD is ignored, so this stops ignoring it. Every
// call gives the action that the process began with.
sighandler_t keep_child_statuses();

// For exec. They point into the words.
std::vector<char*> arguments_of(const std::vector<std::string>& words);

// Another program, which outlives neither this object nor the thread that made it.
class ChildProcess {
 public:
  // `output`: a file to which its standard output and error are added, or empty for ours. Throws
  // std::system_error if it cannot be started.
  explicit ChildProcess(const std::vector<std::string>& words, const std::string& output = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // Both give its status as a shell would.
  int wait() { return reap(0).value_or(1); }
  std::optional<int> status_if_ended();

 private:
  std::optional<int> reap(int options);

  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace gputape
