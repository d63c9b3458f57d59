#pragma once

#include "tools/recording/recording.hpp"
#include "writers/trace/slices.hpp"

namespace gputape {

// The top-level keys of the JSON. Throws std::runtime_error if a monotonic base time is not known.
TraceHeader header_of(const Recording& recording, bool is_monotonic = false);

}  // namespace gputape
