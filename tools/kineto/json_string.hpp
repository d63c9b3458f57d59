#pragma once

#include <string>
#include <string_view>

namespace gputape::kineto {

// Appends the bytes as a strict JSON string. A byte that is not valid UTF-8 is read as Latin-1.
void append_json_string(std::string& json, std::string_view bytes);

}  // namespace gputape::kineto
