#pragma once

#include <string>

namespace gputape {

struct DoctorOptions {
  std::string python;
  std::string output;
  std::string cupti;
  bool is_probe = false;
};

int run_doctor(const DoctorOptions& options);

}  // namespace gputape
