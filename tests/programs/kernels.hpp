// The only device code of the test programs, so that nvcc has one small file to compile.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

// spin(unsigned long long): keeps one GPU thread busy for that long.
void launch_spin(uint64_t nanoseconds, cudaStream_t stream = nullptr);

// scale(float*, float, int): blocks of 256 threads.
void launch_scale(float* values, int count, cudaStream_t stream = nullptr);

// void kernels::fill<float>(float*, float, int): a 4x2 grid of 32x4 blocks with 1024 bytes of
// dynamic shared memory, through cudaLaunchKernelExC. It writes at most 1024 values.
void launch_fill(float* values, int count, cudaStream_t stream = nullptr);
