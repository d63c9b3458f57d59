#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <stdexcept>
#include <string>

namespace gpu_check {

// Launches, with <<< >>>, a kernel that keeps the GPU busy for `duration`.
void launch_spin(std::chrono::nanoseconds duration, cudaStream_t stream);

inline void check(cudaError_t status, int line = __builtin_LINE()) {
  if (status == cudaSuccess) return;
  throw std::runtime_error("line " + std::to_string(line) + ": " + cudaGetErrorString(status));
}

}  // namespace gpu_check
