#pragma once

#include <string>

#include "writers/trace/value.hpp"

namespace gputape {

void print_json(const Value& value);
// Text that a spreadsheet shows as it is, and never runs.
std::string csv_cell(const Value& value);

}  // namespace gputape
