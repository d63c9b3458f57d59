#pragma once

// The processes of a job, as `gputape ctl` reaches them through their folders.

#include <optional>
#include <string>
#include <vector>

#include "common/control_messages.hpp"
#include "tools/recording/recording.hpp"

namespace gputape::control {

struct Target {
  // Whether it is certain to have ended. One on another host cannot be seen to be killed.
  [[nodiscard]] bool has_ended() const;

  std::string folder;
  std::string label;
  std::string host;
  Process process;  // Without its texts, bar the pid space.
  std::string pid_space;
  std::string ending;  // Empty unless it had ended when it was listed.
  uint64_t records = 0;
  std::optional<Message> reply;
};

// Throws unless the folder is a recording of this user's.
std::vector<Target> find_targets(const std::string& folder);

// Throws unless this user may steer the job that records there.
void require_owner(const std::string& folder);

}  // namespace gputape::control
