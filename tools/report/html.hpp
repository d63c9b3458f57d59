#pragma once

#include <string>
#include <string_view>

#include "writers/utf8.hpp"

namespace gputape::report {

// For an element's text or an attribute's value. What is longer is cut, to bound the page.
inline std::string escaped(std::string_view text, size_t longest = 400) {
  size_t size = std::min(text.size(), longest);
  while (size > 0 && size < text.size() && (static_cast<unsigned char>(text[size]) & 0xc0) == 0x80)
    --size;
  std::string html;
  for (const char letter : printable(text.substr(0, size))) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    html += is_markup ? "&#" + std::to_string(int{letter}) + ";" : std::string(1, letter);
  }
  return size < text.size() ? html + "…" : html;
}

}  // namespace gputape::report
