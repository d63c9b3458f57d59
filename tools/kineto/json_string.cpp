#include "tools/kineto/json_string.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace gputape::kineto {
namespace {

size_t plain_length(std::string_view bytes) {
  const auto is_plain = [](int8_t byte) { return byte >= ' ' && byte != '"' && byte != '\\'; };
  return std::find_if_not(bytes.begin(), bytes.end(), is_plain) - bytes.begin();
}

// The length of the valid multi-byte sequence that the bytes begin with, or 0.
size_t utf8_length(std::string_view bytes) {
  const auto first = static_cast<uint8_t>(bytes[0]);
  const size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > bytes.size()) return 0;
  uint32_t code_point = first & (0x7fU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code_point = code_point << 6 | (byte & 0x3f);
  }
  const uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code_point >= 0xd800 && code_point < 0xe000;
  return code_point >= least && code_point <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

void append_json_string(std::string& json, std::string_view bytes) {
  json += '"';
  while (!bytes.empty()) {
    size_t length = plain_length(bytes);
    if (length == 0) length = utf8_length(bytes);
    if (length != 0) {
      json += bytes.substr(0, length);
    } else if (bytes[0] == '"' || bytes[0] == '\\') {
      json += {'\\', bytes[0]};
    } else {
      json += fmt::format("\\u{:04x}", static_cast<uint8_t>(bytes[0]));
    }
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  json += '"';
}

}  // namespace gputape::kineto
