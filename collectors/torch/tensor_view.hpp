#pragma once

#include <span>

#include "collectors/torch/layout.hpp"

namespace gputape::torch {

// Reads a c10::TensorImpl without its virtual functions, which can throw or call into Python.
class TensorView {
 public:
  TensorView(const Layout& layout, const void* tensor) : at_(layout.tensor), tensor_(tensor) {}

  [[nodiscard]] size_t dimensions() const { return field_at<size_t>(tensor_, at_.dimensions); }
  [[nodiscard]] uint16_t type() const { return field_at<uint16_t>(tensor_, at_.type); }
  [[nodiscard]] bool is_dense() const { return has_key(at_.dense_keys); }
  [[nodiscard]] bool has_strides() const { return !has_key(at_.unstrided_keys); }

  // Neither nested nor symbolic.
  [[nodiscard]] bool has_plain_sizes() const {
    const auto flags = field_at<uint8_t>(tensor_, at_.symbolic_bit / 8);
    return (flags >> at_.symbolic_bit % 8 & 1) == 0 && !has_key(at_.nested_keys);
  }

  [[nodiscard]] std::span<const int64_t> sizes() const { return {numbers(), dimensions()}; }
  [[nodiscard]] std::span<const int64_t> strides() const {
    return {numbers() + (is_inline() ? at_.inline_dimensions : dimensions()), dimensions()};
  }

 private:
  [[nodiscard]] bool has_key(uint64_t keys) const {
    return (field_at<uint64_t>(tensor_, at_.keys) & keys) != 0;
  }
  [[nodiscard]] bool is_inline() const { return dimensions() <= at_.inline_dimensions; }
  [[nodiscard]] const int64_t* numbers() const {
    return is_inline() ? &member_at<int64_t>(tensor_, at_.sizes)
                       : field_at<const int64_t*>(tensor_, at_.sizes);
  }

  const decltype(Layout::tensor)& at_;
  const void* tensor_;
};

}  // namespace gputape::torch
