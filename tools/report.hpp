#pragma once

#include "tools/inputs.hpp"

namespace gputape {

struct ReportOptions {
  InputOptions inputs;
  std::string output;
};

int run_report(const ReportOptions& options);

}  // namespace gputape
