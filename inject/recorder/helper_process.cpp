#include "inject/recorder/helper_process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "collectors/core/descriptors.hpp"
#include "collectors/core/standard_error.hpp"
#include "inject/entry/job_environment.hpp"

// glibc's other name for clone(). ThreadSanitizer takes a call of clone() for a fork, even with
// CLONE_VM, and then ignores the locks of every thread that the job starts afterwards.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __clone(int (*run)(void*), void* stack, int flags, void* argument, ...);

namespace gputape {
namespace {

constexpr size_t kStackSize = size_t{256} << 10;

struct Launch {
  posix_spawnattr_t attributes;
  char* const* arguments;
  char* const* environment;
  bool has_standard_error;
  pid_t pid = 0;
  int error = 0;
};

// The command must not hold the job's sockets, pipes and GPU open, nor write in its data.
int spawn_and_leave(void* argument) {
  auto& launch = *static_cast<Launch*>(argument);
  syscall(SYS_close, STDIN_FILENO);
  syscall(SYS_close, STDOUT_FILENO);
  close_descriptors_from(launch.has_standard_error ? STDERR_FILENO + 1 : STDERR_FILENO);
  syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  if (!launch.has_standard_error) syscall(SYS_dup3, STDIN_FILENO, STDERR_FILENO, 0);
  syscall(SYS_dup3, STDERR_FILENO, STDOUT_FILENO, 0);
  launch.error = posix_spawn(&launch.pid, "/bin/sh", nullptr, &launch.attributes, launch.arguments,
                             launch.environment);
  return 0;
}

}  // namespace

HelperProcess::HelperProcess(bool is_needed) {
  if (is_needed) environment_ = untraced_environment();
}

pid_t HelperProcess::run(const char* script, std::vector<std::string> words) {
  words.insert(words.begin(), {"sh", "-c", script, "gputape"});
  const auto pointers_to = [](std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
  };
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(environment_);
  Launch launch{{}, arguments.data(), environment.data(), has_standard_error()};

  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_init(&launch.attributes);
  posix_spawnattr_setsigmask(&launch.attributes, &none);
  posix_spawnattr_setsigdefault(&launch.attributes, &all);
  // In a session of its own, the last upload outlives a Ctrl-C or a closed terminal.
  posix_spawnattr_setflags(&launch.attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

  // A child of the job's own would send it SIGCHLD and turn up in its wait(). So the shell is
  // spawned by a go-between that shares our memory, signals nothing, and ends at once.
  std::vector<char> stack(kStackSize);
  const pid_t go_between =
      __clone(spawn_and_leave, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &launch);
  const int error = go_between < 0 ? errno : launch.error;
  if (go_between > 0) waitpid(go_between, nullptr, __WCLONE);
  posix_spawnattr_destroy(&launch.attributes);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return launch.pid;
}

}  // namespace gputape
