// Copies an operator's inputs as bytes.

#include <algorithm>
#include <vector>

#include "collectors/torch/input_bytes.hpp"
#include "collectors/torch/op.hpp"
#include "collectors/torch/tensor_view.hpp"

namespace gputape::torch {
namespace {

using namespace input_bytes;

// torch.profiler gives no sizes for a longer list of tensors, and no type for one of scalars.
constexpr size_t kLongestList = 30;

class InputWriter {
 public:
  InputWriter(const Library& library, std::span<char> out)
      : library_(library), next_(out.data()), end_(out.data() + out.size()) {}

  [[nodiscard]] const char* position() const { return next_; }
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

  void add(const Value& value) {
    if (has_sizes(value)) {
      add_tensor(value);
    } else if (kind_of(value) == ValueKind::List) {
      add_list(value);
    } else if (is_scalar(value)) {
      add_number(Scalar);
      add_scalar(value);
    } else {
      add_number(Other);
    }
  }

 private:
  [[nodiscard]] ValueKind kind_of(const Value& value) const {
    return library_.value_kinds.of(value);
  }
  [[nodiscard]] bool is_scalar(const Value& value) const {
    return kind_of(value) >= ValueKind::Int;
  }

  [[nodiscard]] bool has_sizes(const Value& value) const {
    return kind_of(value) == ValueKind::Tensor && value.payload != library_.undefined_tensor &&
           TensorView(library_.layout, value.payload).has_plain_sizes();
  }

  void add_scalar(const Value& value) {
    const ValueKind kind = kind_of(value);
    add_number(static_cast<uint8_t>(kind));
    if (kind == ValueKind::Int || kind == ValueKind::Double) {
      add_number(field_at<uint64_t>(&value, 0));
    } else if (kind == ValueKind::Bool) {
      add_number(field_at<uint8_t>(&value, 0));
    } else if (kind == ValueKind::Complex) {
      const size_t parts = library_.layout.value.contents;
      add_number(field_at<uint64_t>(value.payload, parts));
      add_number(field_at<uint64_t>(value.payload, parts + sizeof(double)));
    }
  }

  void add_list(const Value& list) {
    const auto& items = member_at<std::vector<Value>>(list.payload, library_.layout.value.contents);
    // The cheap test comes first: only an empty list needs PyTorch to tell its type.
    if (items.empty() ? !library_.is_tensor_list(&list) : is_scalar(items[0])) {
      if (items.size() > kLongestList) return add_number(Other);
      add_number(ScalarList);
      add_number(items.size());
      for (const Value& item : items) add_scalar(item);
    } else if (library_.is_tensor_list(&list) &&
               std::ranges::all_of(items, [&](const Value& item) { return has_sizes(item); })) {
      const size_t count = items.size() <= kLongestList ? items.size() : 0;
      add_number(TensorList);
      add_number(count);
      for (const Value& item : std::span(items).first(count)) add_tensor(item);
    } else {
      add_number(Other);
    }
  }

  void add_tensor(const Value& value) {
    const TensorView tensor(library_.layout, value.payload);
    // Found before the writes, any of which might alias them as far as the compiler knows.
    const auto sizes = tensor.sizes();
    const auto strides = tensor.strides();
    const bool has_strides = tensor.has_strides();
    add_number(has_strides ? Strided : Unstrided);
    add_number(tensor.type());
    add_number(sizes.size());
    for (const int64_t size : sizes) add_number(size);
    if (!has_strides) return;
    for (const int64_t stride : strides) add_number(stride);
  }

  void add_number(uint64_t number) {
    for (; next_ != end_; number >>= 7) {
      *next_++ = static_cast<char>(number < 0x80 ? number : number | 0x80);
      if (number < 0x80) return;
    }
    has_overflowed_ = true;
  }

  const Library& library_;
  char* next_;
  char* const end_;
  bool has_overflowed_ = false;
};

}  // namespace

Op::Copied Op::copy_inputs(std::span<char> out) const noexcept {
  if (library_.types == nullptr) return {};
  InputWriter writer(library_, out);
  size_t size = 0;
  for (const Value& value : field_at<std::span<const Value>>(record_, at().inputs)) {
    writer.add(value);
    if (writer.has_overflowed()) return {size, false};
    size = writer.position() - out.data();
  }
  return {size, true};
}

}  // namespace gputape::torch
