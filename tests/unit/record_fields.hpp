#pragma once

// Looks at records of any kind through their fields().

#include <variant>
#include <vector>

#include "writers/records.hpp"

namespace gputape::testing {

// Makes a visitor of all four kinds of field from one function of (column, field).
template <class Visit>
struct EveryField {
  void shared(uint32_t column, auto& field) { visit(column, field); }
  void lane(uint32_t column, auto& field) { visit(column, field); }
  void delta(uint32_t column, auto& field) { visit(column, field); }
  void plain(uint32_t column, auto& field) { visit(column, field); }
  Visit visit;
};

template <class Record>
void for_each_field(Record& record, auto visit) {
  EveryField<decltype(visit)> visitor{visit};
  Record::fields(record, visitor);
}

using Value = std::variant<uint64_t, std::string_view>;

inline Value value_of(const Text& text) { return text.view; }
Value value_of(auto number) { return static_cast<uint64_t>(number); }

template <class Record>
std::vector<Value> values_of(const Record& record) {
  std::vector<Value> values;
  if constexpr (TimedRecord<Record>) values = {value_of(record.start), value_of(record.end)};
  for_each_field(record, [&](uint32_t, const auto& field) { values.push_back(value_of(field)); });
  return values;
}

}  // namespace gputape::testing
