#pragma once

// RapidJSON 1.1 adds offsets to a null pointer, which Clang's UBSan would report.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include <string_view>

namespace gputape::fuzz {

// Asks a parser that shares no code with ours.
inline bool is_strict_json(std::string_view text) {
  constexpr unsigned kFlags = rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseIterativeFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::BaseReaderHandler<> handler;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
  // JSON sets no limit on numbers, but RapidJSON does.
  if (result.Code() == rapidjson::kParseErrorNumberTooBig) return true;
  return !result.IsError() && stream.Tell() == text.size();
}

}  // namespace gputape::fuzz
