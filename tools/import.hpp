#pragma once

#include <string>
#include <vector>

namespace gputape {

struct ImportOptions {
  std::vector<std::string> inputs;
  std::string output;
};

// Makes a recording with one process for each Kineto trace, or throws and leaves none.
int run_import(const ImportOptions& options);

}  // namespace gputape
