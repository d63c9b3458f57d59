#pragma once

// What the library reads from the job's environment, and what it leaves there for children.

#include <string>
#include <vector>

#include "common/settings.hpp"

namespace gputape {

// For the constructor, which runs in every shell and helper of a job: no file, thread or message.
void prepare_environment();

struct JobSettings {
  Settings settings;
  bool default_output = false;
  std::vector<std::string> complaints;  // One for each variable with a bad value.
};

JobSettings read_settings();

// The environment without the variables through which we get in, as NAME=VALUE.
std::vector<std::string> untraced_environment();

}  // namespace gputape
