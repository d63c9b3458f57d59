#pragma once

#include <string>

#include "tools/model/launcher.hpp"

namespace gputape {

enum class Precision : uint8_t { Other, Fp32, Tf32, Half, Fp8 };

// An operator with the shapes and type of its inputs.
struct Shape {
  // Worked out once for each operator. Its name is empty if no shapes were recorded.
  static const Shape& of(const Operator& op);

  std::string name;  // "aten::mm [64, 512] [512, 10] float"
  double flops = 0;  // Of one call. 0 unless it is a product.
  Precision precision = Precision::Other;
};

}  // namespace gputape
