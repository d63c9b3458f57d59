// A trace as replay.py writes it: devices, contexts and records, with times that start at 0.
#pragma once

#include <deque>
#include <istream>
#include <variant>
#include <vector>

#include "tests/simulator/driver/activity.hpp"

namespace cudasim {

using Step = std::variant<Call, Work, Sync, EventRecording, Overhead>;

struct Script {
  std::vector<Device> devices;
  std::vector<Place> contexts;
  std::deque<std::string> kernel_names;  // Steps point into these.
  std::vector<Step> steps;
};

// Throws std::runtime_error, naming the line, if the input is not a script.
void read_script(std::istream& input, Script& script);

}  // namespace cudasim
