#pragma once

// The coding of a row's gap and duration, as docs/format.md describes it. Each is split into a
// magnitude, which a loop makes predictable, and low bits, which are noise and are stored bare.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace gputape::segment {

// A magnitude holds the sign, the exponent, and this many bits after the leading one.
constexpr int kMantissaBits = 4;
constexpr int kMostLowBits = 57;  // Of a value below 2^62.
constexpr int64_t kLargestMagnitude = ((kMostLowBits + 2) << kMantissaBits) - 1;

struct LowBits {
  uint64_t count : 6;
  uint64_t bits : 58;
};

struct SplitValue {
  int16_t magnitude;
  LowBits low_bits;
};

// A negative value is split as its complement, and has the complement of that one's magnitude.
constexpr SplitValue split_value(int64_t value) {
  const int64_t sign = value >> 63;
  const auto size = static_cast<uint64_t>(value ^ sign);
  const int count =
      static_cast<int>(std::bit_width(size | 1U << kMantissaBits)) - kMantissaBits - 1;
  const int64_t magnitude = (count << kMantissaBits) + static_cast<int64_t>(size >> count);
  return {static_cast<int16_t>(magnitude ^ sign),
          {static_cast<uint64_t>(count), size & ((uint64_t{1} << count) - 1)}};
}

// `take_bits(count)` gives the low bits.
constexpr int64_t joined_value(int64_t magnitude, auto take_bits) {
  const int64_t sign = magnitude >> 63;
  const auto size = static_cast<int>(magnitude ^ sign);
  const int count = std::max(size >> kMantissaBits, 1) - 1;
  const auto leading = static_cast<uint64_t>(size - (count << kMantissaBits));
  return static_cast<int64_t>(leading << count | take_bits(count)) ^ sign;
}

struct Lane {
  uint64_t end = 0;      // Of its latest row.
  uint32_t history = 0;  // A hash of its last eight entries.
};

// The magnitudes that came last after each history.
class MagnitudeHistory {
 public:
  struct Magnitudes {
    int16_t gap = 0;
    int16_t duration = 0;
  };

  // Moves the lane on to its next row.
  Magnitudes& next(Lane& lane, uint32_t entry) {
    lane.history = (lane.history << 4) + entry + 1;
    return slots_[lane.history * 0x9e3779b1 >> (32 - kSlotBits)];
  }

  // Call it before each block's first row.
  void reset() { slots_.assign(size_t{1} << kSlotBits, {}); }

 private:
  static constexpr int kSlotBits = 12;
  std::vector<Magnitudes> slots_;
};

static_assert(std::endian::native == std::endian::little);

// Bits that grow at the end, from the lowest of each byte up.
class BitWriter {
 public:
  void append(std::span<const LowBits> values) {
    const size_t most_size = count_ / 8 + (values.size() + 2) * sizeof(uint64_t);
    if (storage_.size() < most_size) storage_.resize(2 * most_size);
    char* out = storage_.data() + count_ / 8;
    unsigned used = count_ % 8;
    uint64_t word = static_cast<uint8_t>(*out) & ((1U << used) - 1);
    // With the 7 bits that a byte may have already, kMostLowBits just fit a word.
    for (const LowBits value : values) {
      word |= uint64_t{value.bits} << used;
      used += value.count;
      std::memcpy(out, &word, sizeof word);
      out += used / 8;
      word = used == 64 ? 0 : word >> (used & ~7U);
      used %= 8;
    }
    count_ = 8 * (out - storage_.data()) + used;
  }

  [[nodiscard]] std::string_view view() const { return {storage_.data(), (count_ + 7) / 8}; }
  void clear() { count_ = 0; }

 private:
  std::vector<char> storage_;
  size_t count_ = 0;
};

}  // namespace gputape::segment
