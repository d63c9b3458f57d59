#pragma once

// Kineto's on-demand config, as people keep it in files and as dynolog sends it.

#include <string>
#include <string_view>
#include <vector>

#include "common/capture.hpp"

namespace gputape {

struct KinetoConfig {
  // Both throw std::invalid_argument, naming the line.
  static KinetoConfig parse(std::string_view text);
  static KinetoConfig read(const std::string& path);

  Capture capture;
  bool is_enabled = true;
  std::vector<std::string> warnings;
};

// The name that Kineto gives the trace of a process.
std::string log_file_of(const Capture& capture, uint32_t pid);

}  // namespace gputape
