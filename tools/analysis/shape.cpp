#include "tools/analysis/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/analysis/flops.hpp"

namespace gputape {
namespace {

Precision precision_of(std::string_view type) {
  if (type == "float") return Precision::Fp32;
  if (type == "c10::Half" || type == "c10::BFloat16") return Precision::Half;
  return type.starts_with("c10::Float8") ? Precision::Fp8 : Precision::Other;
}

Shape make_shape(const Operator& op) {
  constexpr size_t kMostShown = 4;
  if (op.inputs.empty()) return {};
  const OperatorInputs inputs(op.inputs);
  Shape shape{op.name};
  std::string_view type;
  for (size_t index = 0, shown = 0; index < inputs.count() && shown < kMostShown; ++index) {
    const Sizes sizes = inputs.sizes(index);
    if (sizes.empty()) continue;
    shape.name += fmt::format(" [{:.0f}]", fmt::join(sizes, ", "));
    // An fp8 product's further inputs are scales.
    if (shown++ == 0) type = inputs.type(index);
  }
  if (!type.empty()) shape.name.append(" ").append(type.substr(type.rfind(':') + 1));
  shape.precision = precision_of(type);
  const double flops = op.is_product ? flops_of(op.name, inputs) : 0;
  shape.flops = flops > 0 && flops < 1e24 ? flops : 0;
  return shape;
}

}  // namespace

const Shape& Shape::of(const Operator& op) {
  return op.memo.get<Shape>([&] { return make_shape(op); });
}

}  // namespace gputape
