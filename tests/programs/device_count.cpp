// Starts CUDA and nothing more, so it is of use with a real driver that has no device.
#include <cuda_runtime_api.h>

#include <cstdio>

int main() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  std::printf("%s, %d devices\n", cudaGetErrorName(result), count);
}
