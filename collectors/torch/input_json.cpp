// Prints copied inputs as torch.profiler's JSON.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "collectors/torch/input_bytes.hpp"
#include "collectors/torch/op.hpp"

namespace gputape::torch {
namespace {

using namespace input_bytes;

// As a c10::IValue prints: a whole number that fits in 64 bits ends in a dot, and others are
// "%.17g".
void append_double(double number, std::string& out) {
  if (number == std::trunc(number) && number >= -0x1p63 && number < 0x1p63) {
    out.append(std::to_string(static_cast<int64_t>(number))).append(".");
    return;
  }
  // Not snprintf, whose decimal point is that of the job's locale.
  std::array<char, 32> text;
  out.append(text.data(),
             std::to_chars(text.begin(), text.end(), number, std::chars_format::general, 17).ptr);
}

class InputPrinter {
 public:
  explicit InputPrinter(std::string_view bytes) : bytes_(bytes) {}

  void append_to(std::string& json) {
    for (bool is_first = true; !bytes_.empty(); is_first = false) {
      if (!is_first) append_to_both(",");
      for (std::string* texts : {&types_, &values_}) *texts += is_first ? "\"" : ",\"";
      types_ += print_input();
      for (std::string* texts : {&types_, &values_}) *texts += '"';
    }
    json.append("\"Concrete Inputs\":[").append(values_);
    json.append("],\"Input Dims\":[").append(sizes_);
    json.append("],\"Input Strides\":[").append(strides_);
    json.append("],\"Input type\":[").append(types_).append("]");
  }

 private:
  // Gives its type.
  std::string_view print_input() {
    const uint64_t kind = take_number();
    if (kind == Strided || kind == Unstrided) return print_tensor(kind);
    append_to_both("[");
    for (uint64_t left = kind == TensorList ? take_count() : 0; left != 0; --left) {
      print_tensor(take_number());
      if (left != 1) append_to_both(",");
    }
    append_to_both("]");
    if (kind == TensorList) return "TensorList";
    if (kind != Scalar && kind != ScalarList) return {};
    const size_t start = values_.size();
    if (!(kind == Scalar ? print_scalar() : print_scalars())) values_.resize(start);
    return kind == Scalar ? "Scalar" : "ScalarList";
  }

  // False if its value is unknown. Only Python can print a symbolic one.
  bool print_scalar() {
    const auto kind = static_cast<ValueKind>(take_number());
    if (kind == ValueKind::Int) {
      values_ += std::to_string(static_cast<int64_t>(take_number()));
    } else if (kind == ValueKind::Bool) {
      values_ += take_number() != 0 ? "True" : "False";
    } else if (kind == ValueKind::Double) {
      append_double(take_double(), values_);
    } else if (kind == ValueKind::Complex) {
      append_double(take_double(), values_);
      const double imaginary = take_double();
      values_ += imaginary >= 0 ? '+' : '-';
      append_double(std::abs(imaginary), values_);
      values_ += 'j';
    } else {
      return false;
    }
    return true;
  }

  bool print_scalars() {
    bool are_known = true;
    values_ += '[';
    for (uint64_t left = take_count(); left != 0; --left) {
      are_known &= print_scalar();
      if (left != 1) values_ += ", ";
    }
    values_ += ']';
    return are_known;
  }

  std::string_view print_tensor(uint64_t kind) {
    const uint64_t type = take_number();
    const uint64_t dimensions = take_count();
    print_numbers(dimensions, sizes_);
    print_numbers(kind == Strided ? dimensions : 0, strides_);
    // From the library, since "long int" or "long" depends on the compiler that built it.
    const Library& library = found_library();
    if (type >= library.layout.scalar_type_count) return {};
    return field_at<std::string_view>(library.types + type * library.layout.type.size,
                                      library.layout.type.name);
  }

  void print_numbers(uint64_t count, std::string& out) {
    out += '[';
    for (uint64_t i = 0; i < count; ++i) {
      if (i != 0) out += ',';
      out += std::to_string(static_cast<int64_t>(take_number()));
    }
    out += ']';
  }

  void append_to_both(std::string_view text) {
    sizes_ += text;
    strides_ += text;
  }

  double take_double() { return std::bit_cast<double>(take_number()); }

  uint64_t take_count() {
    const uint64_t count = take_number();
    return std::min<uint64_t>(count, bytes_.size());
  }

  uint64_t take_number() {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(bytes_.front());
      bytes_.remove_prefix(1);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return number;
  }

  std::string_view bytes_;
  std::string sizes_;
  std::string strides_;
  std::string types_;
  std::string values_;
};

}  // namespace

void append_inputs_json(std::string_view inputs, std::string& json) {
  if (!inputs.empty()) InputPrinter(inputs).append_to(json);
}

}  // namespace gputape::torch
