// usage: workload KERNEL_NS STEPS none|cupti|cupti-stopped PAUSE_MS
// Times steps of launches, a copy, a memset and a sync, and prints one line of JSON. The third
// argument runs them under a bare CUPTI client, or after one has stopped. The pause comes between
// warming up and measuring.
#include <algorithm>
#include <cstdio>
#include <thread>
#include <vector>

#include "tests/gpu_check/native/cupti_client.hpp"
#include "tests/gpu_check/native/event_log.hpp"
#include "tests/gpu_check/native/spin.hpp"

namespace gpu_check {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

// Too few to fill the driver's queue, where a launch would measure the GPU and not the call.
constexpr int kLaunchesPerStep = 50;
constexpr int kWarmUpSteps = 10;
constexpr size_t kCopyBytes = 4096;
constexpr std::initializer_list<CUpti_ActivityKind> kKinds = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION};

class Workload {
 public:
  explicit Workload(nanoseconds kernel_time) : kernel_time_(kernel_time) {
    check(cudaStreamCreate(&stream_));
    check(cudaMallocHost(&host_, kCopyBytes));
    check(cudaMalloc(&device_, kCopyBytes));
  }

  // Returns how long each launch call took.
  std::vector<nanoseconds> run(int steps) {
    std::vector<nanoseconds> latencies(static_cast<size_t>(steps) * kLaunchesPerStep);
    auto latency = latencies.begin();
    for (int step = 0; step < steps; ++step) {
      check(cudaMemsetAsync(device_, 0, kCopyBytes, stream_));
      for (int i = 0; i < kLaunchesPerStep; ++i) {
        const auto start = Clock::now();
        launch_spin(kernel_time_, stream_);
        *latency++ = Clock::now() - start;
      }
      check(cudaMemcpyAsync(host_, device_, kCopyBytes, cudaMemcpyDeviceToHost, stream_));
      check(cudaStreamSynchronize(stream_));
    }
    check(cudaGetLastError());
    return latencies;
  }

 private:
  nanoseconds kernel_time_;
  cudaStream_t stream_ = nullptr;
  void* host_ = nullptr;
  void* device_ = nullptr;
};

void measure(nanoseconds kernel_time, int steps, std::string_view client, nanoseconds pause) {
  if (client != "none") start_on_injection(Logging::Off, [] { enable(kKinds); });
  Workload workload(kernel_time);
  const size_t warm_up_launches = workload.run(kWarmUpSteps).size();
  if (client == "cupti-stopped") {
    disable(kKinds);
    force_flush();
    unsubscribe();
  }
  std::this_thread::sleep_for(pause);

  const auto start = Clock::now();
  std::vector<nanoseconds> latencies = workload.run(steps);
  const nanoseconds elapsed = Clock::now() - start;

  if (client == "cupti") force_flush();
  std::ranges::sort(latencies);
  Event("result")
      .add("elapsed_ns", elapsed.count())
      .add("launches", latencies.size())
      .add("warm_up_launches", warm_up_launches)
      .add("client_kernels", delivered_kernels())
      .add("launch_p50_ns", latencies.at(latencies.size() / 2).count())
      .add("launch_p999_ns", latencies.at(latencies.size() * 999 / 1000).count())
      .add("launch_max_ns", latencies.back().count())
      .write();
}

}  // namespace
}  // namespace gpu_check

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::fputs("usage: workload KERNEL_NS STEPS none|cupti|cupti-stopped PAUSE_MS\n", stderr);
    return 2;
  }
  gpu_check::measure(std::chrono::nanoseconds(std::stoll(argv[1])), std::stoi(argv[2]), argv[3],
                     std::chrono::milliseconds(std::stoi(argv[4])));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "workload: %s\n", error.what());
  return 1;
}
