#pragma once

#include "tools/inputs.hpp"

namespace gputape {

struct HangOptions {
  InputOptions inputs;
  bool json = false;
};

int run_hang(const HangOptions& options);

}  // namespace gputape
