#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

// Each target defines this. libFuzzer calls it, or in a normal build replay_main.cpp does.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace gputape::fuzz {

// Unlike assert, this stays in every build.
inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", claim);
  std::abort();
}

// Once the bytes have run out, the rest of the value stays as it is.
template <class Plain>
void take_bytes(std::string_view& bytes, Plain& value) {
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
}

template <class Plain>
Plain take(std::string_view& bytes) {
  Plain value{};
  take_bytes(bytes, value);
  return value;
}

}  // namespace gputape::fuzz
