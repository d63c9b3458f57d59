#pragma once

#include <string>

namespace gputape {

// The libtrace.so that was built or installed with this command. Throws std::runtime_error.
std::string library_path();

int run_lib();

}  // namespace gputape
