#pragma once

#include <array>
#include <vector>

#include "tools/analysis/step_pace.hpp"

namespace gputape {

// All steps in order, for a plot. Neighbours merge as the run grows.
class StepSeries {
 public:
  struct Point {
    int64_t first = 0;
    uint64_t count = 0;
    Nanoseconds total = 0;
    Nanoseconds longest = 0;
    int64_t longest_step = 0;
    std::array<Nanoseconds, kIdleCauses> idle{};
  };

  void add(const FinishedStep& step, const Accounts& accounts);

  std::vector<Point> points;

 private:
  uint64_t steps_per_point_ = 1;
};

}  // namespace gputape
