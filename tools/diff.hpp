#pragma once

#include "tools/inputs.hpp"

namespace gputape {

struct DiffOptions {
  InputOptions inputs;  // With two paths.
  std::string by;
  std::string fail_above;
  size_t top = 15;
  bool json = false;
};

int run_diff(const DiffOptions& options);

}  // namespace gputape
