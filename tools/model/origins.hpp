#pragma once

// From the frames that a record refers to, to words.

#include "tools/model/launcher.hpp"
#include "tools/recording/record_stream.hpp"
#include "tools/symbols/symbolizer.hpp"

namespace gputape {

// Null if the origin has no stacks.
std::shared_ptr<const Site> site_of(const Origin& origin, LoadedBlock& block,
                                    Symbolizer& symbolizer);

// Of a stack as a StackSample has it.
std::shared_ptr<const Site> site_of_stack(std::string_view stack);

// Of a graph node, or of imported work whose args tell. Null for any other.
std::shared_ptr<const Launcher> own_launcher_of(const GpuWork& work, LoadedBlock& block,
                                                Symbolizer& symbolizer);

}  // namespace gputape
