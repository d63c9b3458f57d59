#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "tests/programs/command_line.hpp"

// Runs `body` in a forked child, which then calls exit(0). Returns its status as a shell gives it.
template <class Body>
int in_child(const Body& body) {
  const pid_t child = fork();
  if (child < 0) fail("fork failed");
  if (child == 0) {
    body();
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): a child's exit handlers are under test.
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail("waitpid failed");
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
