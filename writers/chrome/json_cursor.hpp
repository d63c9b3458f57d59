#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "writers/chrome/json_text.hpp"
#include "writers/records/timed.hpp"
#include "writers/trace/byte_stream.hpp"

namespace gputape::chrome {

// Writes an event's text in room that has been reserved, and may scribble on 16 bytes beyond it.
// An event has half a dozen numbers, and with fmt those took a quarter of the whole conversion.
struct JsonCursor {
  JsonCursor& operator<<(std::string_view text) {
    at = ByteStream::copy(text, at);
    return *this;
  }
  // For a few dozen bytes, at least 16, which a call of memcpy would take longer over.
  JsonCursor& brief(std::string_view text) {
    constexpr size_t kChunk = 16;
    const size_t last = text.size() - kChunk;
    std::memcpy(at, text.data(), kChunk);
    for (size_t from = kChunk; from < last; from += kChunk)
      std::memcpy(at + from, text.data() + from, kChunk);
    std::memcpy(at + last, text.data() + last, kChunk);
    at += text.size();
    return *this;
  }
  [[gnu::always_inline]] JsonCursor& operator<<(int64_t number) {
    if (number < 0) *at++ = '-';
    return *this << (number < 0 ? 0 - static_cast<uint64_t>(number)
                                : static_cast<uint64_t>(number));
  }
  [[gnu::always_inline]] JsonCursor& operator<<(uint64_t number) {
    constexpr uint64_t kGroup = 100'000'000;
    if (number < 10) return put(number, 1);
    if (number < kGroup) return first_group(number);
    const uint64_t upper = number / kGroup;
    upper < kGroup ? first_group(upper)
                   : first_group(upper / kGroup).put(digits_of(upper % kGroup), 8);
    return put(digits_of(number % kGroup), 8);
  }
  // As microseconds, with all three decimals.
  [[gnu::always_inline]] JsonCursor& time(Nanoseconds time) {
    const auto nanoseconds = static_cast<uint64_t>(time);
    const auto fraction = static_cast<uint32_t>(nanoseconds % 1000);
    *this << nanoseconds / 1000 << ".";
    return put(fraction / 100 | fraction / 10 % 10 << 8 | fraction % 10 << 16, 3);
  }
  JsonCursor& real(double number) {
    at = write_real(at, number);
    return *this;
  }

  char* at;

 private:
  static_assert(std::endian::native == std::endian::little);

  static constexpr std::array<uint32_t, 9> kPowersOfTen = {
      1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};

  // Eight decimal digits, one to a byte. Each line halves all lanes of the word at once, and
  // divides by a multiplication that is exact for what a lane can hold.
  static uint64_t digits_of(uint64_t number) {
    const uint64_t fours = number / 10'000 | number % 10'000 << 32;
    const uint64_t hundreds = fours * 10'486 >> 20 & 0x0000'007f'0000'007f;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f'000f'000f'000f;
    return tens | (twos - 10 * tens) << 8;
  }

  // Counted apart from the digits, so that what follows need not wait for those.
  [[gnu::always_inline]] JsonCursor& first_group(uint64_t number) {
    const int at_least = static_cast<int>(std::bit_width(number)) * 1233 >> 12;  // Times log10(2).
    const int count = at_least + (number >= kPowersOfTen[at_least] ? 1 : 0);
    return put(digits_of(number) >> 8 * (8 - count), count);
  }

  JsonCursor& put(uint64_t digits, int count) {
    const uint64_t text = digits | 0x3030'3030'3030'3030;
    std::memcpy(at, &text, sizeof text);
    at += count;
    return *this;
  }
};

}  // namespace gputape::chrome
