#pragma once

#include <string>
#include <string_view>

namespace gputape {

// The text with each byte that is not valid UTF-8 spelled out as \xNN, which loses nothing.
std::string valid_utf8(std::string_view text);

// The same, with control characters spelled out too: for terminals.
std::string printable(std::string_view text);

}  // namespace gputape
