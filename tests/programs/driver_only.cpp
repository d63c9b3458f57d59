// Uses the driver API alone, as Triton and TensorRT do: 11 kernels, 3 copies and 1 memset.
#include <cuda.h>

#include <array>
#include <numeric>

#include "tests/programs/command_line.hpp"

namespace {

constexpr const char* kPtx = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry spin(.param .u64 nanoseconds) {
  .reg .u64 %time, %deadline;
  .reg .pred %early;
  ld.param.u64 %deadline, [nanoseconds];
  mov.u64 %time, %globaltimer;
  add.u64 %deadline, %deadline, %time;
again:
  mov.u64 %time, %globaltimer;
  setp.lt.u64 %early, %time, %deadline;
  @%early bra again;
  ret;
}
)";

void check(CUresult result, int line = __builtin_LINE()) {
  if (result == CUDA_SUCCESS) return;
  fail("driver_only.cpp:" + std::to_string(line) + ": error " + std::to_string(result));
}

void run_kernels(CUfunction spin, CUstream stream) {
  uint64_t nanoseconds = 50'000;
  std::array<void*, 1> arguments = {&nanoseconds};
  const auto launch = [&] {
    check(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr));
  };
  for (int i = 0; i < 3; ++i) launch();
  const CUlaunchConfig config{2, 1, 1, 32, 1, 1, 0, stream, nullptr, 0};
  for (int i = 0; i < 2; ++i) check(cuLaunchKernelEx(&config, spin, arguments.data(), nullptr));

  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int i = 0; i < 2; ++i) launch();
  check(cuStreamEndCapture(stream, &graph));
  check(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 3; ++i) check(cuGraphLaunch(executable, stream));
  check(cuStreamSynchronize(stream));
  check(cuGraphExecDestroy(executable));
  check(cuGraphDestroy(graph));
}

void run_copies(CUstream stream) {
  std::vector<int> values(1024);
  std::iota(values.begin(), values.end(), 1);
  const size_t bytes = values.size() * sizeof(int);
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, 2 * bytes));
  check(cuMemcpyHtoD(memory, values.data(), bytes));
  check(cuMemcpyDtoDAsync(memory + bytes, memory, bytes, stream));
  check(cuMemsetD8Async(memory + bytes, 0, bytes / 2, stream));
  check(cuMemcpyDtoH(values.data(), memory + bytes, bytes));
  check(cuMemFree(memory));
  std::printf("sum %d\n", std::accumulate(values.begin(), values.end(), 0));
}

}  // namespace

int main() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction spin = nullptr;
  CUstream stream = nullptr;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoadData(&module, kPtx));
  check(cuModuleGetFunction(&spin, module, "spin"));
  check(cuStreamCreate(&stream, CU_STREAM_DEFAULT));

  run_kernels(spin, stream);
  run_copies(stream);

  check(cuStreamDestroy(stream));
  check(cuModuleUnload(module));
  check(cuDevicePrimaryCtxRelease(device));
}
