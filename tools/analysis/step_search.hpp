// Steps for a process that has none, or other steps than it has.
#pragma once

#include <stdexcept>
#include <string>

#include "tools/recording/recording.hpp"

namespace gputape {

// Each range of that name is a step, or each mark ends one. A last * stands for any text. Throws
// std::runtime_error if no process has one.
void take_steps_from_ranges(Recording& recording, const std::string& name);

// For each process without steps: a server's batches, or else the iterations of its loop.
void find_missing_steps(Recording& recording);

}  // namespace gputape
