#pragma once

#include <string>
#include <vector>

namespace gputape {

// Runs the user's --on-segment command.
class SegmentHook {
 public:
  // Call it on a thread of the job, since it copies the environment.
  explicit SegmentHook(std::string command);

  // Does not wait for the command. Gives 0, or the errno with which it failed to start. Call it
  // on a thread that blocks all signals.
  int run(const std::string& segment_path);

 private:
  std::string command_;
  std::vector<std::string> environment_;
};

}  // namespace gputape
