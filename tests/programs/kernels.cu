#include "kernels.hpp"

__device__ unsigned long long global_time() {
  unsigned long long nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

__global__ void spin(unsigned long long nanoseconds) {
  const unsigned long long start = global_time();
  while (global_time() - start < nanoseconds) {
  }
}

__global__ void scale(float* values, float factor, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= factor;
}

namespace kernels {

template <class Value>
__global__ void fill(Value* values, Value value, int count) {
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  const int index = (block * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (index < count) values[index] = value;
}

}  // namespace kernels

void launch_spin(uint64_t nanoseconds, cudaStream_t stream) {
  spin<<<1, 1, 0, stream>>>(nanoseconds);
}

void launch_scale(float* values, int count, cudaStream_t stream) {
  scale<<<(count + 255) / 256, 256, 0, stream>>>(values, 2.0F, count);
}

void launch_fill(float* values, int count, cudaStream_t stream) {
  const cudaLaunchConfig_t config{dim3(4, 2), dim3(32, 4), 1024, stream, nullptr, 0};
  cudaLaunchKernelEx(&config, kernels::fill<float>, values, 1.0F, count);
}
