#include "tools/io/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace gputape {
namespace {

// After a fork with threads, so it allocates nothing. It returns only if it fails.
void become(char* const* arguments, const char* output, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) return;
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (*output != '\0') {
    const int file = open(output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0 || dup2(file, STDOUT_FILENO) < 0 || dup2(file, STDERR_FILENO) < 0) return;
  }
  execvp(arguments[0], arguments);
}

}  // namespace

sighandler_t keep_child_statuses() {
  static const sighandler_t kAtStart = std::signal(SIGCHLD, SIG_DFL);
  return kAtStart;
}

std::vector<char*> arguments_of(const std::vector<std::string>& words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

ChildProcess::ChildProcess(const std::vector<std::string>& words, const std::string& output) {
  const std::vector<char*> arguments = arguments_of(words);
  std::array<int, 2> ends{-1, -1};
  const pid_t parent = getpid();
  pid_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (pid_ == 0) {
    become(arguments.data(), output.c_str(), parent);
    const int error = errno;
    [[maybe_unused]] const ssize_t written = write(ends[1], &error, sizeof error);
    _exit(1);
  }
  int error = pid_ < 0 ? errno : 0;
  close(ends[1]);
  if (pid_ > 0 && TEMP_FAILURE_RETRY(read(ends[0], &error, sizeof error)) > 0) wait();
  close(ends[0]);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run " + words.front());
}

ChildProcess::~ChildProcess() {
  if (status_) return;
  kill(pid_, SIGKILL);
  wait();
}

std::optional<int> ChildProcess::status_if_ended() { return reap(WNOHANG); }

std::optional<int> ChildProcess::reap(int options) {
  if (status_) return status_;
  int status = 0;
  const auto ended = TEMP_FAILURE_RETRY(waitpid(pid_, &status, options));
  // In a Python that ignores SIGCHLD the status is lost, and success cannot be assumed.
  if (ended < 0) status_ = 1;
  if (ended > 0)
    status_ = WIFSIGNALED(status) ? kShellSignalBase + WTERMSIG(status) : WEXITSTATUS(status);
  return status_;
}

}  // namespace gputape
