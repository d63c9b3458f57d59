#pragma once

// The datagrams that pass between a process and dynolog.

#include <cstdint>
#include <span>
#include <string>

namespace gputape::dynolog {

// `pids` are the process's and its ancestors'.
std::string request(int64_t job, std::span<const int32_t> pids, bool can_take_one);

// Empty if there is none, or the reply is malformed.
std::string config_in(const std::string& reply);

}  // namespace gputape::dynolog
