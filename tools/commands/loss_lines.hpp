#pragma once

#include <string>
#include <vector>

#include "tools/commands/inputs.hpp"

namespace gputape {

// What the inputs lack, and with `notes` what else was noticed while they were read.
std::vector<std::string> loss_lines(const Inputs& inputs,
                                    const std::vector<ReadStats>& stats_of_processes, bool notes);
// Prints those lines on standard error.
void tell_of_losses(const Inputs& inputs, const std::vector<ReadStats>& stats_of_processes,
                    bool notes);

}  // namespace gputape
