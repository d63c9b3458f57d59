#pragma once

#include <vector>

#include "common/units.hpp"
#include "writers/records/timed.hpp"

namespace gputape {

// How much of each stretch of a run something fills, in a bounded number of equal bins.
class Usage {
 public:
  void add(Timed part);

  Nanoseconds start = -1;
  Nanoseconds width = kMicrosecond;
  std::vector<Nanoseconds> filled;
};

}  // namespace gputape
