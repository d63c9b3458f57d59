#pragma once

#include <string>
#include <vector>

namespace gputape {

struct InfoOptions {
  std::vector<std::string> inputs;
  bool json = false;
  bool check = false;
};

int run_info(const InfoOptions& options);

}  // namespace gputape
