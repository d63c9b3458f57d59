#pragma once

#include <charconv>
#include <optional>

#include "writers/records/activity.hpp"

namespace gputape {

// Of a ProfilerStep#N, whether we counted it or it was imported.
inline std::optional<int64_t> step_number(const Range& range) {
  if (range.step != 0 && range.step <= INT64_MAX) return static_cast<int64_t>(range.step - 1);
  if (!range.name.view.starts_with(kStepPrefix)) return std::nullopt;
  const std::string_view digits = range.name.view.substr(kStepPrefix.size());
  int64_t number = -1;
  const bool is_number = std::from_chars(digits.begin(), digits.end(), number).ptr == digits.end();
  return is_number && number >= 0 && number < INT64_MAX ? std::optional(number) : std::nullopt;
}

}  // namespace gputape
