#pragma once

// The steps in which --light observes operators and stacks, counted from the start of a window.

#include <cstdint>

#include "common/units.hpp"

namespace gputape {

// Jobs compile and capture their graphs in these.
constexpr uint64_t kStartUpSteps = 20;
// A job that has made no step by then is taken for a server.
constexpr int64_t kLongestStartUp = 1800 * kSecond;
// A prime, so that it meets in turn whatever a job does in every second or tenth step.
constexpr uint64_t kStepsPerObservedStep = 101;

constexpr bool is_observed_step(uint64_t step) {
  return step < kStartUpSteps || step % kStepsPerObservedStep == 0;
}

}  // namespace gputape
