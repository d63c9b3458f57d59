#include <cstdint>

#include "tests/gpu_check/native/spin.hpp"

static __device__ uint64_t gpu_time_ns() {
  uint64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// The simulator knows this name, and takes the argument as the kernel's duration.
__global__ void spin(uint64_t nanoseconds) {
  const uint64_t start = gpu_time_ns();
  while (gpu_time_ns() - start < nanoseconds) {
  }
}

void gpu_check::launch_spin(std::chrono::nanoseconds duration, cudaStream_t stream) {
  spin<<<1, 32, 0, stream>>>(duration.count());
}
