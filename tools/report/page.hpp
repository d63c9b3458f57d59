#pragma once

#include <string>
#include <vector>
#include "tools/analysis/analysis.hpp"
#include "tools/analysis/clocks.hpp"

namespace gputape::report {

// What was analysed.
struct Subject {
  const Recording& recording;
  const std::vector<HostClock>& clocks;
  std::string paths_text;    // As a shell takes them.
  std::string absent_ranks;  // In words, or empty.
};

// One file of HTML that needs no network.
std::string page(const Subject& subject, const Analysis& analysis);

}  // namespace gputape::report
