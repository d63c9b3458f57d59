#include "collectors/python/line_table.hpp"

#include <algorithm>

namespace gputape::python {
namespace {

using Table = std::span<const uint8_t>;

// Pairs of a length in bytes and a change of line, in which -128 means no line.
int64_t line_in_3_10(Table table, int64_t line, int32_t instruction) {
  int64_t end = 0;
  for (size_t at = 0; at + 1 < table.size() && end <= int64_t{instruction} * 2; at += 2) {
    end += table[at];
    if (const auto change = static_cast<int8_t>(table[at + 1]); change != INT8_MIN) line += change;
  }
  return line;
}

// A change of line has 32 bits, and a torn table must not overflow their sum.
int64_t signed_varint(Table bytes) {
  constexpr size_t kMostBytes = 6;
  uint64_t number = 0;
  for (size_t at = 0; at < bytes.size() && at < kMostBytes; ++at) {
    number |= uint64_t{bytes[at] & 63U} << (6 * at);
    if ((bytes[at] & 64) == 0) break;
  }
  const auto size = static_cast<int64_t>(number >> 1);
  return (number & 1) != 0 ? -size : size;
}

// An entry starts with 1FFFFLLL: its form, and its instructions less one.
int64_t line_from_3_11(Table table, int64_t line, int32_t instruction) {
  int64_t end = 0;
  for (size_t at = 0; at < table.size() && end <= instruction; ++at) {
    if ((table[at] & 128) == 0) continue;
    const int form = table[at] >> 3 & 15;
    end += (table[at] & 7) + 1;
    if (form == 13 || form == 14) line += signed_varint(table.subspan(at + 1));
    if (form == 11 || form == 12) line += form - 10;
  }
  return line;
}

}  // namespace

uint64_t line_in(std::span<const uint8_t> table, int minor, int32_t first_line,
                 int32_t instruction) {
  const auto find = minor == 10 ? line_in_3_10 : line_from_3_11;
  return std::max<int64_t>(0, find(table, first_line, instruction));
}

}  // namespace gputape::python
