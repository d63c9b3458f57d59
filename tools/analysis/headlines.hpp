#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tools/analysis/analysis.hpp"

namespace gputape {

// One for each kind of finding, or each place that syncs, with its cost and place in words.
using Headline = std::pair<const Finding*, std::string>;
std::vector<Headline> headlines_of(const Analysis& analysis);

}  // namespace gputape
