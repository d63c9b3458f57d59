// How fast each card can multiply.
#pragma once

#include <optional>
#include <string_view>

#include "tools/analysis/shape.hpp"

namespace gputape {

// The maker's figure for dense tensors, in operations a second. Nothing for an unknown card.
std::optional<double> peak_flops(std::string_view card, Precision precision);

// PyTorch's type is float either way.
bool uses_tf32(std::string_view kernel);

}  // namespace gputape
