#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <vector>

#include <cerrno>
#include <system_error>
#include "tools/commands/command_line.hpp"
#include "tools/commands/errors.hpp"
#include "tools/io/child_process.hpp"
#include "tools/launch/python_task.hpp"
#include "tools/terminal/messages.hpp"

namespace {

// Otherwise a file of ours would take a closed stream's number, and get what we print. Writes to
// the stand-in fail, and a job finds the stream closed.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

// A reader frees and allocates a few megabytes for each block, and glibc would hand those back to
// Linux each time, to be faulted in again.
void keep_freed_memory() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread exists yet.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

int main(int count, char** arguments) {
  using namespace gputape;
  hold_closed_streams();
  keep_freed_memory();
  keep_child_statuses();
  try {
    const std::vector<Command> commands = {
        run_command(),    convert_command(), info_command(),   summary_command(),
        report_command(), diff_command(),    hang_command(),   sql_command(),
        watch_command(),  view_command(),    upload_command(), import_command(),
        ctl_command(),    doctor_command(),  lib_command(),    telemetry_command()};
    const int status = execute(commands, {arguments + 1, arguments + count});
    if (std::fflush(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    return status;
  } catch (const TaskFailed& failure) {
    return failure.status;
  } catch (const UsageError& error) {
    tell(error.what());
    return kExitUsage;
  } catch (const std::exception& error) {
    tell(error.what());
    return kExitError;
  }
}
