#pragma once

#include <map>
#include <string>
#include <vector>

namespace gputape {

struct RunOptions {
  std::map<std::string, std::string> given;  // Values by the name of their Option.
  std::vector<std::string> command;
};

// Returns only if the job could not be started.
int run_run(const RunOptions& options);

}  // namespace gputape
