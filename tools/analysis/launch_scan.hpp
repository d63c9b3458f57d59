// A process's launches straight from its blocks, which is cheaper than joining them.
#pragma once

#include <functional>

#include "tools/analysis/launch_period.hpp"
#include "tools/recording/recording.hpp"

namespace gputape {

// Gives each launch that has work, and each call that waits for the GPU, in order of their start. A
// launch has `marker` as its name if its work has, and otherwise 0. False, perhaps late, if only
// the joiner can tell: of blocks that are damaged or far out of order, or of ranges that may be
// steps.
bool scan_launches(const ProcessRecording& process, Nanoseconds base_time, uint64_t marker,
                   const std::function<void(const LoopEvent&)>& use);

}  // namespace gputape
