#pragma once

#include <string>

#include "tools/commands/convert.hpp"

namespace gputape {

// `convert --per-rank`: a folder for HolisticTraceAnalysis and TensorBoard. Gives what it wrote, in
// words.
std::string convert_each_rank(Inputs& inputs, const TraceOutput& options);

}  // namespace gputape
