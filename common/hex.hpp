#pragma once

#include <string>
#include <string_view>

namespace gputape {

// Two small digits for each byte. For libtrace.so, which has no fmt.
inline std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

}  // namespace gputape
