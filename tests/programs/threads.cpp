// Scenarios with several threads.
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include <latch>
#include <thread>

#include "tests/programs/cuda_helpers.hpp"
#include "tests/programs/scenarios.hpp"

namespace {

std::thread launch_from_thread(const std::string& name, uint64_t kernels) {
  return std::thread([name, kernels] {
    pthread_setname_np(pthread_self(), name.c_str());
    cudaStream_t stream = make_stream();
    run_spins(kernels, stream);
    check(cudaStreamDestroy(stream));
  });
}

void annotated_launches(const char* outer) {
  cudaStream_t stream = make_stream();
  nvtxRangePushA(outer);
  launch_spin(100'000, stream);
  nvtxRangePushA("inner");
  launch_spin(100'000, stream);
  launch_spin(100'000, stream);
  nvtxRangePop();
  nvtxRangePop();
  nvtxMarkA("launched");
  run_spins(1, stream);  // In no range.
  check(cudaStreamDestroy(stream));
}

}  // namespace

int threads(const Words& words) {
  constexpr size_t kWorkers = 4;
  const uint64_t brief = words.number(0, 20);
  std::vector<std::thread> workers(kWorkers);
  for (size_t i = 0; i < kWorkers; ++i) {
    workers[i] = launch_from_thread("worker-" + std::to_string(i), 25);
  }
  for (uint64_t i = 0; i < brief; ++i) launch_from_thread("brief-" + std::to_string(i), 1).join();
  for (std::thread& worker : workers) worker.join();
  std::printf("%zu workers and %lu brief threads\n", kWorkers, brief);
  return 0;
}

int crowd(const Words& words) {
  std::vector<std::thread> members(words.number(0, 300));
  std::latch all_have_launched(static_cast<ptrdiff_t>(members.size()));
  for (std::thread& member : members) {
    member = std::thread([&] {
      nvtxRangePushA("member");
      run_spins(1);
      all_have_launched.arrive_and_wait();
      run_spins(1);
      nvtxRangePop();
    });
  }
  for (std::thread& member : members) member.join();
  std::printf("%zu threads\n", members.size());
  return 0;
}

int nvtx(const Words& /*words*/) {
  std::thread second(annotated_launches, "second thread");
  annotated_launches("main thread");
  second.join();
  std::puts("ran 8 kernels");
  return 0;
}
