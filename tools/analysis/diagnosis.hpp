#pragma once

#include <string>

#include "tools/timeline/launcher.hpp"

namespace gputape {

// Where in a recording to look.
struct Place {
  Timed times;
  int64_t step = kNoStep;
};

// One of the findings with which `summary` ends.
struct Diagnosis {
  std::string kind;  // For scripts.
  std::string text;
  std::string advice;
  Nanoseconds cost = 0;
  Place worst;
  size_t process = 0;
  std::string subject{};  // Tells those of one kind and process apart.
};

// "12.3%", or "-" of nothing.
std::string share_text(Nanoseconds part, Nanoseconds whole);
// "in step 12, at 3.20 s".
std::string place_text(const Place& place);
// The options of `convert` that give the trace around it.
std::string options_for(const Place& place);

}  // namespace gputape
