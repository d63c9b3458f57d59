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

// A name that no other request has, on any host.
std::string new_id();

// Sends the request to all that have not ended, and waits. Those that did not answer get no reply.
void ask(std::vector<Target>& targets, const Message& request, int64_t timeout);

// Takes the reply away if it is there.
std::optional<Message> take_reply(const Target& target, const std::string& id);

}  // namespace gputape::control
