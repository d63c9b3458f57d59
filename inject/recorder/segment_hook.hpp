#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <system_error>

#include "inject/recorder/helper_process.hpp"

namespace gputape {

// Runs the --on-segment command on finished segments, in order and one at a time. The queue is a
// file beside each segment, which a shell works off, so it outlives a job that is killed.
class SegmentHook {
 public:
  // Call it on a thread of the job. An empty command is no hook.
  explicit SegmentHook(const std::string& command) : command_(command), helper_(!command.empty()) {}

  // These three throw std::system_error. What has been added stays queued even then.
  void add(const std::string& segment);
  // Starts a shell if something is queued and none is at work.
  void tend() { hand_over(false); }
  // No more will be added, and nobody will tend the queue.
  void close() { hand_over(true); }

  enum class State : uint8_t { DealtWith, Waiting, Failed };
  [[nodiscard]] State state_of(const std::string& segment) const;
  // The segment is being deleted.
  void forget(const std::string& segment);

 private:
  [[nodiscard]] bool has_shell() const;
  // Gives the errno of the first that fails, or 0.
  int make_marks();
  void hand_over(bool is_last);
  void start_shell();

  const std::string& command_;
  HelperProcess helper_;
  std::deque<std::string> unmarked_;  // The disk has not yet taken their mark.
  std::string latest_;
  pid_t shell_ = 0;
  uint64_t shell_start_ticks_ = 0;
};

}  // namespace gputape
