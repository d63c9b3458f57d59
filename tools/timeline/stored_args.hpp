#pragma once

#include <string_view>

#include "writers/value.hpp"

namespace gputape {

// Adds the members of a JSON object that a record holds as text, except those that `args` has.
// Text that is no such object is kept whole, under "args".
void add_stored_args(std::string_view json, Members& args);

}  // namespace gputape
