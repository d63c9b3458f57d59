#include "tests/simulator/driver/settings.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace cudasim {

int64_t setting(const char* variable, int64_t fallback) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return fallback;
  char* end = nullptr;
  const int64_t value = std::strtoll(text, &end, 10);
  if (*end != '\0') {
    // Carrying on would let a test pass without the behaviour that it asked for.
    std::fprintf(stderr, "cudasim: %s must be an integer, not '%s'\n", variable, text);
    std::abort();
  }
  return value;
}

void log(const char* line) {
  if (settings().log != nullptr) std::ofstream(settings().log, std::ios::app) << line << '\n';
}

const Settings& settings() {
  static const Settings values;
  return values;
}

}  // namespace cudasim
