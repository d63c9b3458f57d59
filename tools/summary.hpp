#pragma once

#include "tools/inputs.hpp"

namespace gputape {

struct SummaryOptions {
  InputOptions inputs;
  std::string by;  // Empty: kernel, or op if there is no GPU work.
  size_t top = 10;
  bool json = false;
  bool csv = false;
};

int run_summary(const SummaryOptions& options);

}  // namespace gputape
