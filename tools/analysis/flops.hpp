// The floating-point operations of products, counted as torch.utils.flop_counter does.
#pragma once

#include <string_view>

#include "tools/analysis/operator_inputs.hpp"

namespace gputape {

double flops_of(std::string_view op, const OperatorInputs& inputs);

}  // namespace gputape
