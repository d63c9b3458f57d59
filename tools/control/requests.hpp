// The requests and replies that pass through a process's folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/control/processes.hpp"

namespace gputape::control {

// A name that no other request has, on any host.
std::string new_id();

// Sends the request to all that have not ended, and waits. Those that did not answer get no reply.
void ask(std::vector<Target>& targets, const Message& request, int64_t timeout);

// Takes the reply away if it is there.
std::optional<Message> take_reply(const Target& target, const std::string& id);

}  // namespace gputape::control
