#pragma once

// Facts about processes, from /proc.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gputape {

// The first 4 KB, less a final newline; empty if it cannot be read.
std::string read_small_file(const std::string& path);
std::string link_target(const std::string& path);

struct ProcessStatus {
  bool main_thread_ended = false;
  bool is_stopped = false;  // By a signal, and not by a debugger.
  uint64_t parent = 0;
  uint64_t threads = 0;
  uint64_t start_ticks = 0;
};

// From the line of a process's `stat`.
std::optional<ProcessStatus> status_in(std::string_view line);

// `process` is a pid or "self".
inline std::optional<ProcessStatus> process_status(const std::string& process) {
  return status_in(read_small_file("/proc/" + process + "/stat"));
}

// Empty if there is none, or no /proc.
std::string file_mapped_at(uintptr_t address, const char* maps_path = "/proc/self/maps");

// Equal for two processes exactly if a pid means the same to both.
std::string pid_space();

}  // namespace gputape
