#pragma once

// Kineto's category, name and shared args for each kind of record.

#include "tools/recording/recording.hpp"
#include "tools/symbols/demangler.hpp"
#include "writers/timeline_events.hpp"

namespace gputape {

Shape shape_of(const Call& call);
Shape shape_of(const Kernel& kernel, const ProcessRecording& process, Demangler& demangle);
Shape shape_of(const Copy& copy);
Shape shape_of(const Memset& memset);
Shape shape_of(const Sync& sync, uint32_t device);
// Without the range's stored args, which differ from row to row.
Shape shape_of(const Range& range);

// The top-level keys of the JSON.
TraceHeader header_of(const Recording& recording);

}  // namespace gputape
