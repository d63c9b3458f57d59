#include "tools/timeline/stored_args.hpp"

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>

namespace gputape {
namespace {

// RapidJSON calls these names.
// NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
class ValueBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ValueBuilder> {
 public:
  bool Null() { return add({}); }
  bool Bool(bool truth) { return add(truth); }
  bool String(const char* text, size_t size, bool /*copy*/) {
    return add(std::string_view(text, size));
  }
  bool RawNumber(const char* text, size_t size, bool /*copy*/) {
    return add_as<int64_t>(text, size) || add_as<uint64_t>(text, size) ||
           add_as<double>(text, size) || String(text, size, true);
  }
  bool Key(const char* text, size_t size, bool /*copy*/) {
    std::get<Members>(open_.back().content).push_back({std::string(text, size), {}});
    return true;
  }
  bool StartObject() { return open(Members{}); }
  bool StartArray() { return open(List{}); }
  bool EndObject(size_t /*count*/) { return close(); }
  bool EndArray(size_t /*count*/) { return close(); }

  Value result;

 private:
  static constexpr size_t kMaxDepth = 64;

  template <class Number>
  bool add_as(const char* text, size_t size) {
    Number number{};
    const auto [end, error] = std::from_chars(text, text + size, number);
    return error == std::errc() && end == text + size && add(number);
  }

  // Inlined, it draws a false warning from GCC 12 about the variant.
  [[gnu::noinline]] bool add(Value value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (auto* list = std::get_if<List>(&open_.back().content)) {
      list->push_back(std::move(value));
    } else {
      std::get<Members>(open_.back().content).back().value = std::move(value);
    }
    return true;
  }

  bool open(Value container) {
    open_.push_back(std::move(container));
    return open_.size() <= kMaxDepth;
  }

  bool close() {
    Value container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  List open_;
};
// NOLINTEND(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

}  // namespace

void add_stored_args(std::string_view json, Members& args) {
  if (json.empty()) return;
  rapidjson::MemoryStream stream(json.data(), json.size());
  ValueBuilder builder;
  const bool is_json =
      !rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, builder).IsError();
  auto* members = std::get_if<Members>(&builder.result.content);
  if (!is_json || members == nullptr) {
    args.push_back({"args", json});
    return;
  }
  const auto own = static_cast<std::ptrdiff_t>(args.size());
  for (Member& member : *members) {
    if (std::ranges::count(args.begin(), args.begin() + own, member.key, &Member::key) == 0)
      args.push_back(std::move(member));
  }
}

const Details& StoredDetails::of(std::string_view json) {
  constexpr size_t kSlots = 4096;
  constexpr size_t kLongestKept = 2048;
  recent_.resize(kSlots + 1);
  auto& [text, details] =
      recent_[json.size() > kLongestKept ? kSlots : std::hash<std::string_view>()(json) % kSlots];
  if (text != json) {
    text = json;
    details = {};
    add_stored_args(json, details.args);
  }
  return details;
}

}  // namespace gputape
