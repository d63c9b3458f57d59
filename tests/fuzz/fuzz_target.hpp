#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

// Each target defines this. libFuzzer calls it, or in a normal build replay_main.cpp does.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace gputape::fuzz {

// Unlike assert, this stays in every build.
inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", claim);
  std::abort();
}

}  // namespace gputape::fuzz
