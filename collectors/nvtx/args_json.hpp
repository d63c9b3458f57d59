// The members of a range's args. The first opens the object, and the caller closes it.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace gputape::nvtx {

void append_digits(std::string& json, auto number, int base) {
  std::array<char, 24> digits{};
  json.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, base).ptr);
}

inline void append_key(std::string& json, std::string_view key) {
  json.append(json.empty() ? "{\"" : ",\"").append(key).append("\":");
}

void append_number(std::string& json, std::string_view key, auto number) {
  append_key(json, key);
  append_digits(json, number, 10);
}

// As text, which a reader that holds numbers in doubles cannot round.
inline void append_hash(std::string& json, std::string_view key, uint64_t hash) {
  append_key(json, key);
  json += "\"0x";
  append_digits(json, hash, 16);
  json += '"';
}

}  // namespace gputape::nvtx
