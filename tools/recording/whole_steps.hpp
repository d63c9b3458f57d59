#pragma once

#include "tools/recording/selection.hpp"

namespace gputape {

// Leaves out the steps that the time range or the end of a killed job cuts, unless none would
// remain.
void keep_whole_steps(const Recording& recording, Filter& filter);

}  // namespace gputape
