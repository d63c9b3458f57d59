#include "tools/launch/job.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "common/clock.hpp"
#include "tools/io/child_process.hpp"
#include "tools/launch/witness.hpp"

namespace gputape {
namespace {

constexpr int64_t kFlushTimeout = 200 * kMillisecond;

constexpr int64_t kQuietSpell = 500 * kMillisecond;

sigset_t all_signals() {
  sigset_t signals;
  sigfillset(&signals);
  return signals;
}

// It returns once this process is continued, if the signal is one that stops it.
void raise_unblocked(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

void flush_recorders(RunnerLink& link) {
  link.answers = 0;
  ++link.requests;
  wait_for(kFlushTimeout - kMillisecond, [&] { return link.answers >= link.recorders; });
}

[[noreturn]] void become_job(const std::vector<std::string>& command, pid_t runner,
                             int error_pipe) {
  // Whoever kills us outright means the job, which would otherwise keep its GPUs.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != runner) std::raise(SIGKILL);
  const std::vector<char*> arguments = arguments_of(command);
  execvp(arguments.front(), arguments.data());
  const int error = errno;
  [[maybe_unused]] const ssize_t written = write(error_pipe, &error, sizeof error);
  _exit(1);
}

bool take_pending(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  const timespec no_wait{};
  return sigtimedwait(&only, nullptr, &no_wait) == signal;
}

void pass_on(const siginfo_t& info, pid_t job, Witness& witness, RunnerLink* link) {
  const int signal = info.si_signo;
  const bool is_from_a_process = info.si_code <= 0;
  if (signal == SIGCHLD && !is_from_a_process) return;
  if (is_from_a_process && (info.si_pid == getpid() || info.si_pid == witness.pid())) return;
  // A job that has left our group, as `timeout` does, misses what is sent to the group.
  const bool job_has_it = witness.has_seen(signal) && getpgid(job) == getpgrp();
  // The witness may have got two as one, where we get them apart.
  if (job_has_it && signal < SIGRTMIN && signal != SIGCHLD && take_pending(signal))
    witness.has_seen(signal);
  if (link != nullptr && (signal == SIGTERM || signal == SIGINT || signal == SIGHUP))
    flush_recorders(*link);
  if (job_has_it || (is_from_a_process && info.si_pid == job)) return;
  info.si_code == SI_QUEUE ? sigqueue(job, signal, info.si_value) : kill(job, signal);
}

bool is_pending(int signal) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

// Gives its status.
int wait_for_job(pid_t job, Witness& witness, RunnerLink* link) {
  const sigset_t signals = all_signals();
  const timespec quiet_spell = to_timespec(kQuietSpell);
  int stopped_by = 0;
  while (true) {
    // Any child: as a container's first process, we inherit the job's orphans.
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      const bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);
      if (child == witness.pid() && has_ended) witness.note_end();
      if (child != job) continue;
      if (has_ended) return status;
      stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    }
    siginfo_t info{};
    const timespec no_wait{};
    if (sigtimedwait(&signals, &info, stopped_by != 0 ? &no_wait : &quiet_spell) > 0) {
      pass_on(info, job, witness, link);
    } else if (stopped_by != 0) {
      // A shell waits for us, and so learns that the job has stopped.
      witness.note_following_stop();
      if (!is_pending(SIGCONT)) raise_unblocked(stopped_by);
      stopped_by = 0;
    } else if (errno == EAGAIN) {
      witness.forget();
    }
  }
}

}  // namespace

JobRunner::JobRunner() : child_action_before_(keep_child_statuses()) {
  const sigset_t signals = all_signals();
  pthread_sigmask(SIG_BLOCK, &signals, &mask_before_);
}

JobEnd JobRunner::run(const std::vector<std::string>& command, RunnerLink* link) const {
  std::array<int, 2> ends{};
  const pid_t runner = getpid();
  JobEnd end;
  end.pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  if (end.pid < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start " + command.front());
  if (end.pid == 0) {
    close(ends[0]);
    // It waits for the witness.
    if (char go = 0; read(ends[1], &go, 1) != 1) _exit(1);
    std::signal(SIGCHLD, child_action_before_);
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
    become_job(command, runner, ends[1]);
  }
  close(ends[1]);
  if (link != nullptr) link->job_pid = end.pid;
  Witness witness(end.pid, command);
  send(ends[0], "!", 1, MSG_NOSIGNAL);
  end.wait_status = wait_for_job(end.pid, witness, link);
  // Only now, since the job may be stopped before its exec.
  if (recv(ends[0], &end.exec_error, sizeof end.exec_error, MSG_DONTWAIT) <= 0) end.exec_error = 0;
  close(ends[0]);
  return end;
}

void end_like(int wait_status) {
  std::fflush(nullptr);
  if (!WIFSIGNALED(wait_status)) _exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  // A core of ours would overwrite the job's.
  prctl(PR_SET_DUMPABLE, 0);
  raise_unblocked(signal);
  // A container's first process cannot be killed from within.
  _exit(kShellSignalBase + signal);
}

}  // namespace gputape
