#pragma once

#include <string_view>

namespace gputape {

// Whether a Python file is the user's, or at least not Python's, PyTorch's, Triton's or ours, nor
// generated.
bool is_users_file(std::string_view path);

}  // namespace gputape
