#pragma once

#include "tools/analysis/analysis.hpp"
#include "tools/commands/inputs.hpp"

namespace gputape {

// The overview, the `top` rows and the findings, for a terminal.
void print_summary_text(const Analysis& analysis, const Inputs& inputs, Grouping by, size_t top);

}  // namespace gputape
