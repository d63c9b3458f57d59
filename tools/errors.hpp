#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

#include "writers/utf8.hpp"

namespace gputape {

constexpr int kExitError = 1;
constexpr int kExitUsage = 2;
constexpr int kExitCheckFailed = 3;

// The command line is wrong. Any other exception is an error of the input or the machine.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One line on standard error.
inline void tell(std::string_view message) {
  const std::string line = "gputape: " + printable(message) + "\n";
  std::fputs(line.c_str(), stderr);
}

}  // namespace gputape
