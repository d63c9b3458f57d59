#pragma once

#include <vector>

#include "tools/analysis/profile.hpp"

namespace gputape {

// The findings of one process's analyses, less those that repeat another. Call it once, at the end.
std::vector<Finding> diagnose(Profile& profile);

}  // namespace gputape
