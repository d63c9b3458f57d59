#pragma once

#include <string>

namespace gputape {

struct CtlOptions {
  std::string folder;
  std::string action;
  std::string count;
  std::string steps;
  std::string duration;
  std::string config;
  std::string trace;
  std::string last;
  std::string output;
  std::string timeout = "5s";
  bool json = false;
};

int run_ctl(const CtlOptions& options);

}  // namespace gputape
