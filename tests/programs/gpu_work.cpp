// Single-threaded scenarios with known counts. They print only what copies and memsets decide.
#include <cuda_profiler_api.h>

#include <numeric>
#include <thread>

#include "tests/programs/cuda_helpers.hpp"
#include "tests/programs/scenarios.hpp"

namespace {

constexpr int kCount = 1024;
constexpr size_t kBytes = kCount * sizeof(float);
constexpr int kSkipped = 77;

std::vector<float> counting_values() {
  std::vector<float> values(kCount);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

void print_sum(const float* values) {
  std::printf("sum %.0f\n", std::accumulate(values, values + kCount, 0.0));
}

void print_device_sum(const float* device_values) {
  std::vector<float> values(kCount);
  check(cudaMemcpy(values.data(), device_values, kBytes, cudaMemcpyDeviceToHost));
  print_sum(values.data());
}

}  // namespace

int basic(const Words& /*words*/) {
  float* first = device_floats(kCount);
  float* second = device_floats(kCount);
  void* pinned = nullptr;
  check(cudaMallocHost(&pinned, kBytes));

  check(cudaMemcpy(first, counting_values().data(), kBytes, cudaMemcpyHostToDevice));
  check(cudaMemcpy(second, first, kBytes, cudaMemcpyDeviceToDevice));
  check(cudaMemset(second, 0, kBytes / 2));
  check(cudaMemcpyAsync(pinned, second, kBytes, cudaMemcpyDeviceToHost));
  check(cudaMemsetAsync(first, 0, kBytes));
  launch_fill(first, kCount);
  for (int i = 0; i < 10; ++i) launch_scale(first, kCount);
  launch_spin(1'000'000);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  print_sum(static_cast<float*>(pinned));

  check(cudaFreeHost(pinned));
  check(cudaFree(second));
  check(cudaFree(first));
  return 0;
}

int launches(const Words& words) {
  const uint64_t count = words.number(0, 100);
  run_spins(count, nullptr, words.number(1, kShortSpin));
  std::printf("ran %lu kernels\n", count);
  return 0;
}

int streams(const Words& /*words*/) {
  cudaStream_t producer = make_stream();
  cudaStream_t consumer = make_stream();
  // One event for every round: a wait belongs to the latest recording before it.
  cudaEvent_t produced = make_event();
  for (int round = 0; round < 3; ++round) {
    launch_spin(5'000'000, producer);
    check(cudaEventRecord(produced, producer));
    check(cudaStreamWaitEvent(consumer, produced));
    launch_spin(1'000'000, consumer);
  }
  check(cudaEventSynchronize(produced));

  cudaEvent_t consumed = make_event();
  check(cudaEventRecord(consumed, consumer));
  while (cudaEventQuery(consumed) == cudaErrorNotReady) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  check(cudaStreamQuery(producer));
  check(cudaStreamSynchronize(consumer));
  check(cudaDeviceSynchronize());
  std::puts("3 rounds");

  for (cudaEvent_t event : {produced, consumed}) check(cudaEventDestroy(event));
  for (cudaStream_t stream : {producer, consumer}) check(cudaStreamDestroy(stream));
  return 0;
}

int graph(const Words& /*words*/) {
  float* values = device_floats(kCount);
  float* scratch = device_floats(kCount);
  cudaStream_t trunk = make_stream();
  cudaStream_t branch = make_stream();
  cudaEvent_t event = make_event();
  check(cudaMemcpyAsync(values, counting_values().data(), kBytes, cudaMemcpyHostToDevice, trunk));

  cudaGraph_t captured = nullptr;
  check(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal));
  check(cudaMemsetAsync(values, 0, kBytes / 2, trunk));
  check(cudaEventRecord(event, trunk));
  check(cudaStreamWaitEvent(branch, event));
  launch_spin(100'000, branch);
  check(cudaMemcpyAsync(scratch, values, kBytes, cudaMemcpyDeviceToDevice, trunk));
  launch_scale(scratch, kCount, trunk);
  check(cudaEventRecord(event, branch));
  check(cudaStreamWaitEvent(trunk, event));
  check(cudaStreamEndCapture(trunk, &captured));

  cudaGraph_t cloned = nullptr;
  check(cudaGraphClone(&cloned, captured));
  for (const auto& [source, launch_count] : {std::pair(captured, 3), std::pair(cloned, 2)}) {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, source, 0));
    for (int i = 0; i < launch_count; ++i) check(cudaGraphLaunch(executable, trunk));
    check(cudaStreamSynchronize(trunk));
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(source));
  }
  print_device_sum(values);

  check(cudaEventDestroy(event));
  for (cudaStream_t stream : {trunk, branch}) check(cudaStreamDestroy(stream));
  for (float* memory : {values, scratch}) check(cudaFree(memory));
  return 0;
}

int peer(const Words& /*words*/) {
  int devices = 0;
  int possible = 0;
  check(cudaGetDeviceCount(&devices));
  if (devices >= 2) check(cudaDeviceCanAccessPeer(&possible, 0, 1));
  if (possible == 0) {
    std::puts("needs two GPUs with peer access");
    return kSkipped;
  }
  check(cudaSetDevice(1));
  float* target = device_floats(kCount);
  run_spins(1);
  check(cudaSetDevice(0));
  check(cudaDeviceEnablePeerAccess(1, 0));
  float* source = device_floats(kCount);
  run_spins(1);

  check(cudaMemcpy(source, counting_values().data(), kBytes, cudaMemcpyHostToDevice));
  check(cudaMemcpyPeerAsync(target, 1, source, 0, kBytes));
  check(cudaDeviceSynchronize());
  check(cudaFree(source));
  check(cudaSetDevice(1));
  print_device_sum(target);
  check(cudaFree(target));
  return 0;
}

int reset(const Words& /*words*/) {
  run_spins(3);
  check(cudaDeviceReset());
  run_spins(5);
  std::puts("ran 3 kernels before the reset and 5 after");
  return 0;
}

int profiler(const Words& /*words*/) {
  run_spins(3);
  check(cudaProfilerStart());
  run_spins(5);
  check(cudaProfilerStop());
  run_spins(7);
  std::puts("ran 3 kernels before the range, 5 in it and 7 after");
  return 0;
}
