#pragma once

#include <optional>
#include <string>

#include "tools/recording/recording.hpp"

namespace gputape {

// How a process ended. The recorder sees only exit(); `gputape run` adds what it sees of its child.
struct Ending {
  std::string kind;  // exit, stopped, imported, running, exec, signal, quick-exit or unknown.
  std::optional<int> status;
  std::optional<int> signal;
  std::string text;
  bool is_whole = false;  // The recorder wrote all that it had.
};

Ending ending_of(const ProcessRecording& process, const Recording& recording);

// Whether it ran where this process can see, and runs no longer.
bool is_gone(const Process& process);

// Leaves the status from waitpid() in the process's folder.
void note_wait_status(const std::string& process_folder, int wait_status);

}  // namespace gputape
