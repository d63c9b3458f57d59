#pragma once

#include <string>
#include <vector>

namespace gputape {

struct ConvertOptions {
  std::vector<std::string> inputs;
  std::string output;
  std::string time;   // A:B, or empty.
  std::string split;  // A size, or empty.
};

int run_convert(const ConvertOptions& options);

}  // namespace gputape
