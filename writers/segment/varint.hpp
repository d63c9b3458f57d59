#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gputape::segment {

constexpr uint64_t zigzag(uint64_t value) { return (value << 1) ^ (0 - (value >> 63)); }
constexpr uint64_t unzigzag(uint64_t value) { return (value >> 1) ^ (0 - (value & 1)); }

// The number that a column stores for a field, and back.
template <class Field>
constexpr uint64_t to_stored(Field value) {
  const auto bits = static_cast<uint64_t>(value);
  return std::is_signed_v<Field> ? zigzag(bits) : bits;
}

// A double's bytes are reversed, so that the zeros which end a round value take no room.
constexpr uint64_t to_stored(double value) {
  return __builtin_bswap64(std::bit_cast<uint64_t>(value));
}

template <class Field>
constexpr Field from_stored(uint64_t stored) {
  if constexpr (std::is_same_v<Field, double>) {
    return std::bit_cast<double>(__builtin_bswap64(stored));
  } else if constexpr (std::is_enum_v<Field>) {
    return static_cast<Field>(static_cast<std::underlying_type_t<Field>>(stored));
  } else {
    return static_cast<Field>(std::is_signed_v<Field> ? unzigzag(stored) : stored);
  }
}

// Bytes that grow at the end, mostly by LEB128 numbers.
class ByteWriter {
 public:
  void number(uint64_t value) { numbers(std::span(&value, 1)); }

  template <class Number>
  void numbers(std::span<Number> values) {
    char* out = room_for(values.size() * kMaxNumberSize);
    const char* const begin = out;
    for (uint64_t value : values) {
      for (; value >= 0x80; value >>= 7) [[unlikely]] {
        *out++ = static_cast<char>(value | 0x80);
      }
      *out++ = static_cast<char>(value);
    }
    size_ += out - begin;
  }

  void bytes(std::string_view text) {
    if (text.empty()) return;
    std::memcpy(room_for(text.size()), text.data(), text.size());
    size_ += text.size();
  }

  [[nodiscard]] std::string_view view() const { return {storage_.data(), size_}; }
  [[nodiscard]] size_t size() const { return size_; }
  void clear() { size_ = 0; }

 private:
  static constexpr size_t kMaxNumberSize = 10;

  char* room_for(size_t count) {
    if (storage_.size() - size_ < count) [[unlikely]] {
      storage_.resize(std::max(size_ + count, storage_.size() * 2));
    }
    return storage_.data() + size_;
  }

  std::vector<char> storage_;
  size_t size_ = 0;
};

}  // namespace gputape::segment
