#include "tools/analysis/flops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

namespace gputape {
namespace {

double product_of(std::span<const double> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
}

double of_matrices(const Sizes& left, const Sizes& right) {
  return left.empty() || right.empty() ? 0 : 2 * product_of(left) * right.back();
}

// Each weight meets each position of the output, or of a transposed one's input.
double of_convolution(const Sizes& positions, const Sizes& weight) {
  return positions.size() < 3 || weight.empty()
             ? 0
             : 2 * positions[0] * product_of(std::span(positions).subspan(2)) * product_of(weight);
}

double of_forward_convolution(const OperatorInputs& inputs) {
  Sizes positions = inputs.sizes(0);
  const Sizes weight = inputs.sizes(1);
  const std::array settings = {inputs.values(3), inputs.values(4), inputs.values(5),
                               inputs.values(6)};
  if (positions.size() != weight.size() || std::ranges::any_of(settings, &Sizes::empty)) return 0;
  for (size_t axis = 2; axis < positions.size() && settings[3][0] == 0; ++axis) {
    const auto along = [&](const Sizes& values) {
      return values[std::min(axis - 2, values.size() - 1)];
    };
    const double reach = along(settings[2]) * (weight[axis] - 1) + 1;
    positions[axis] = std::floor((positions[axis] + 2 * along(settings[1]) - reach) /
                                 std::max(1.0, along(settings[0]))) +
                      1;
  }
  return of_convolution(positions, weight);
}

double of_backward_convolution(const OperatorInputs& inputs) {
  const Sizes is_transposed = inputs.values(7);
  const Sizes wanted = inputs.values(10);  // The gradients of the input, the weight and the bias.
  if (is_transposed.empty() || wanted.size() < 2) return 0;
  return (wanted[0] + wanted[1]) *
         of_convolution(inputs.sizes(is_transposed[0] != 0 ? 1 : 0), inputs.sizes(2));
}

// A causal mask saves nothing in this count. The backward pass works out the scores again.
double of_attention(const OperatorInputs& inputs, bool is_backward) {
  const size_t first = is_backward ? 1 : 0;
  const Sizes query = inputs.sizes(first);
  const Sizes value = inputs.sizes(first + 2);
  if (query.size() != 4 || value.size() != 4) return 0;
  const double scores = query[0] * query[1] * query[2] * value[2];
  return 2 * scores * (is_backward ? 3 * query[3] + 2 * value[3] : query[3] + value[3]);
}

}  // namespace

double flops_of(std::string_view op, const OperatorInputs& inputs) {
  if (op == "aten::convolution") return of_forward_convolution(inputs);
  if (op == "aten::convolution_backward") return of_backward_convolution(inputs);
  if (op.find("attention") != std::string_view::npos)
    return of_attention(inputs, op.ends_with("_backward"));
  const size_t first = op.find("add") != std::string_view::npos ? 1 : 0;
  return of_matrices(inputs.sizes(first), inputs.sizes(first + 1));
}

}  // namespace gputape
