#include "writers/utf8.hpp"

#include <fmt/format.h>

#include <cstdint>

namespace gputape {
namespace {

// The length of the character that the text starts with, or 0. RFC 3629, section 4.
size_t character_size(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < size) return 0;
  uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (size_t at = 1; at < size; ++at) {
    const auto byte = static_cast<uint8_t>(text[at]);
    if (byte < least || byte > most) return 0;
    least = 0x80;
    most = 0xbf;
  }
  return size;
}

bool is_control(std::string_view character) {
  const auto lead = static_cast<uint8_t>(character[0]);
  return lead < ' ' || lead == 0x7f || (lead == 0xc2 && static_cast<uint8_t>(character[1]) < 0xa0);
}

std::string spelled_out(std::string_view text, bool controls_too) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    size_t size = character_size(text);
    if (size == 0 || (controls_too && is_control(text.substr(0, size)))) {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
      size = 1;
    } else if (size == 1) {
      result += text[0];
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result;
}

}  // namespace

std::string valid_utf8(std::string_view text) { return spelled_out(text, false); }
std::string printable(std::string_view text) { return spelled_out(text, true); }

}  // namespace gputape
