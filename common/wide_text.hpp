#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace gputape {

// Not wcstombs, which follows the job's locale.
inline std::string to_utf8(std::wstring_view wide) {
  constexpr uint32_t kLastCodePoint = 0x10ffff;
  constexpr uint32_t kReplacement = 0xfffd;
  constexpr std::array<uint32_t, 4> kLeadBits = {0, 0xc0, 0xe0, 0xf0};
  std::string text;
  for (const wchar_t letter : wide) {
    auto point = std::bit_cast<uint32_t>(letter);
    if (point > kLastCodePoint) point = kReplacement;
    int following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text += static_cast<char>(kLeadBits[following] | point >> (6 * following));
    while (following-- > 0) text += static_cast<char>(0x80 | (point >> (6 * following) & 0x3f));
  }
  return text;
}

}  // namespace gputape
