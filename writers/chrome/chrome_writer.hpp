#pragma once

#include <memory>

#include "writers/byte_stream.hpp"
#include "writers/timeline_events.hpp"

namespace gputape::chrome {

// Chrome's JSON in Kineto's dialect, one event to a line.
std::unique_ptr<TraceWriter> make_writer(ByteStream& stream, const TraceHeader& header);

}  // namespace gputape::chrome
