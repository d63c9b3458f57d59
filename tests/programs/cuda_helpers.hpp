#pragma once

#include <cuda_runtime_api.h>

#include "tests/programs/command_line.hpp"
#include "tests/programs/kernels.hpp"

constexpr uint64_t kShortSpin = 10'000;

inline void check(cudaError_t result, int line = __builtin_LINE(),
                  const char* file = __builtin_FILE()) {
  if (result == cudaSuccess) return;
  fail(std::string(file) + ":" + std::to_string(line) + ": " + cudaGetErrorName(result));
}

inline float* device_floats(size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(float)));
  return static_cast<float*>(memory);
}

inline cudaStream_t make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline cudaEvent_t make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

// Launches kernels and waits for them.
inline void run_spins(uint64_t count, cudaStream_t stream = nullptr,
                      uint64_t nanoseconds = kShortSpin) {
  for (uint64_t i = 0; i < count; ++i) launch_spin(nanoseconds, stream);
  check(cudaGetLastError());
  check(cudaStreamSynchronize(stream));
}
