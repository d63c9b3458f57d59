#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gputape {

struct Member;
struct Value;
using List = std::vector<Value>;
using Members = std::vector<Member>;

// What an event's argument can be. Strings may hold any bytes; the writers make them valid.
struct Value {
  using Content =
      std::variant<std::nullptr_t, bool, int64_t, uint64_t, double, std::string, List, Members>;

  Value() = default;
  Value(bool truth) : content(truth) {}
  template <std::signed_integral Integer>
  Value(Integer number) : content(int64_t{number}) {}
  template <std::unsigned_integral Integer>
  Value(Integer number) : content(uint64_t{number}) {}
  Value(double number) : content(number) {}
  Value(std::string_view text) : content(std::string(text)) {}
  Value(std::string text) : content(std::move(text)) {}
  Value(const char* text) : content(std::string(text)) {}
  Value(List list) : content(std::move(list)) {}
  Value(Members members) : content(std::move(members)) {}

  Content content;
};

struct Member {
  std::string key;
  Value value;
};

}  // namespace gputape
