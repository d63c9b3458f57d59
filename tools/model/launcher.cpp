#include "tools/model/launcher.hpp"

#include <algorithm>

namespace gputape {

std::shared_ptr<const Operator> Operator::named(std::string_view name, std::string_view args) {
  const bool is_compiled_region =
      name.starts_with("CompiledFunction") || name.starts_with("Torch-Compiled Region");
  if (args.find("\"Input Dims\"") == std::string_view::npos) args = {};
  const auto products = {
      "aten::mm",      "aten::addmm",      "aten::_addmm_activation", "aten::bmm",
      "aten::baddbmm", "aten::_scaled_mm", "aten::convolution",       "aten::convolution_backward"};
  const bool is_attention =
      name.starts_with("aten::_scaled_dot_product_") && !name.ends_with("_math");
  const bool is_product =
      !args.empty() && (is_attention || std::ranges::count(products, name) != 0);
  return std::make_shared<Operator>(
      Operator{std::string(name), is_compiled_region, is_product, std::string(args), {}});
}

}  // namespace gputape
