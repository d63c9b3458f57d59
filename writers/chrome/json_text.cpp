#include "writers/chrome/json_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "writers/trace/utf8.hpp"

namespace gputape::chrome {
namespace {

constexpr auto kIsPlain = [] {
  std::array<bool, 256> is_plain{};
  for (size_t byte = ' '; byte <= '~'; ++byte) is_plain[byte] = byte != '"' && byte != '\\';
  return is_plain;
}();

// NOLINTBEGIN(misc-no-recursion): whoever makes a Value bounds its depth.
struct ValueAppender {
  void operator()(std::nullptr_t) const { json += "null"; }
  void operator()(bool truth) const { json += truth ? "true" : "false"; }
  void operator()(int64_t number) const { json += std::to_string(number); }
  void operator()(uint64_t number) const { json += std::to_string(number); }
  void operator()(double number) const {
    std::array<char, kMaxNumberSize> text{};
    json.append(text.data(), write_real(text.data(), number));
  }
  void operator()(const std::string& text) const { append_string(json, text); }
  void operator()(const List& list) const {
    json += '[';
    for (const Value& value : list) {
      if (&value != list.data()) json += spacing == Spacing::Compact ? "," : ", ";
      append_value(json, value, spacing);
    }
    json += ']';
  }
  void operator()(const Members& members) const {
    json += '{';
    append_members(json, members, spacing);
    json += '}';
  }

  std::string& json;
  Spacing spacing;
};

}  // namespace

void append_value(std::string& json, const Value& value, Spacing spacing) {
  std::visit(ValueAppender{json, spacing}, value.content);
}

void append_members(std::string& json, const Members& members, Spacing spacing) {
  for (const Member& member : members) {
    if (&member != members.data()) json += spacing == Spacing::Compact ? "," : ", ";
    append_string(json, member.key);
    json += spacing == Spacing::Compact ? ":" : ": ";
    append_value(json, member.value, spacing);
  }
}
// NOLINTEND(misc-no-recursion)

void append_string(std::string& json, std::string_view text) {
  const auto is_plain = [](char letter) { return kIsPlain[static_cast<uint8_t>(letter)]; };
  json += '"';
  if (std::all_of(text.begin(), text.end(), is_plain)) {
    json += text;
  } else {
    for (const char letter : valid_utf8(text)) {
      // Perfetto refuses a file with a plain DEL (v47), and takes the quote after an escaped
      // backslash for an escaped quote (v52).
      const bool trips_perfetto = letter == '\x7f' || (letter == '\\' && text.ends_with('\\'));
      if (static_cast<uint8_t>(letter) < ' ' || trips_perfetto) {
        json += fmt::format("\\u{:04x}", static_cast<int>(letter));
        continue;
      }
      if (letter == '"' || letter == '\\') json += '\\';
      json += letter;
    }
  }
  json += '"';
}

char* write_real(char* out, double number) {
  const bool finite = std::isfinite(number);
  if (!finite) *out++ = '"';
  char* end = std::to_chars(out, out + kMaxNumberSize - 3, number).ptr;
  if (!finite) {
    *end++ = '"';
  } else if (std::string_view(out, end - out).find_first_of(".e") == std::string_view::npos) {
    *end++ = '.';
    *end++ = '0';
  }
  return end;
}

}  // namespace gputape::chrome
