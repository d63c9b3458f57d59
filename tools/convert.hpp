#pragma once

#include <string>

#include "tools/inputs.hpp"

namespace gputape {

struct ConvertOptions {
  InputOptions inputs;
  std::string output;
  std::string format{};  // Empty: by the output's extension.
  std::string split{};   // A size, or empty.
  std::string clock{};
  bool per_rank = false;
};

// Throws UsageError if the output cannot be what the options say.
void check_output(const ConvertOptions& options);
int run_convert(const ConvertOptions& options);

}  // namespace gputape
