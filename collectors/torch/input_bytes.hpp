#pragma once

// The form in which an operator's inputs are copied on the job's thread.

#include <cstdint>

namespace gputape::torch::input_bytes {

// The bytes are LEB128 numbers. Each input starts with its kind.
enum Kind : uint8_t {
  Other,
  Scalar,      // Then a scalar: its ValueKind, and a number, or two if complex or none if symbolic.
  ScalarList,  // Then a count, and that many scalars.
  TensorList,  // Then a count, and that many tensors.
  Strided,     // Then the type, a count, the sizes and the strides.
  Unstrided,   // The same without strides.
};

}  // namespace gputape::torch::input_bytes
