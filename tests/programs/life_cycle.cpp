// Child processes, and the ways in which a process can end.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <deque>
#include <latch>
#include <thread>

#include "tests/programs/child_process.hpp"
#include "tests/programs/cuda_helpers.hpp"
#include "tests/programs/scenarios.hpp"

namespace {

constexpr int kExitStatus = 7;

[[noreturn]] void exec_self(const char* scenario, const char* word = nullptr) {
  execl("/proc/self/exe", "scenarios", scenario, word, nullptr);
  fail("exec failed");
}

[[noreturn]] void exit_process() {
  std::exit(kExitStatus);  // NOLINT(concurrency-mt-unsafe): the race is what is under test.
}

// CUDA does not work in a child that was forked after it started.
void try_to_work() {
  launch_spin(kShortSpin);
  if (cudaGetLastError() != cudaSuccess) {
    std::puts("no CUDA in the child");
    return;
  }
  run_spins(2);
  std::puts("ran 3 kernels");
}

// Returns once each thread has launched. They ignore errors, which begin when the process exits.
void launch_for_ever() {
  constexpr int kThreads = 3;
  // Slow enough that a sanitized recorder on a busy machine drops nothing.
  constexpr uint64_t kSpin = 10 * kShortSpin;
  static std::latch started(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    std::thread([] {
      cudaStream_t stream = make_stream();
      run_spins(1, stream);
      started.count_down();
      while (true) launch_spin(kSpin, stream);
    }).detach();
  }
  started.wait();
}

// The main thread leaves, and another one does some work after it has gone.
[[noreturn]] void hand_over(bool then_exit) {
  std::thread([then_exit] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    run_spins(5);
    std::puts("ran 5 more");
    if (then_exit) exit_process();
  }).detach();
  pthread_exit(nullptr);
}

void touch_forbidden_page() {
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *static_cast<volatile char*>(page) = 1;
}

}  // namespace

int idle(const Words& /*words*/) {
  std::puts("idle");
  return 0;
}

int child(const Words& words) {
  const bool exec = words.choice(0, {"fork", "exec"}) == "exec";
  const bool after_start = words.choice(1, {"before", "after"}) == "after";
  const bool works = words.choice(2, {"work", "idle"}) == "work";
  if (after_start) run_spins(5);
  const int status = in_child([&] {
    if (exec) works ? exec_self("launches", "3") : exec_self("idle");
    if (works) try_to_work();
  });
  std::printf("child exited with %d\n", status);
  run_spins(after_start ? 5 : 10);
  std::puts("parent ran 10 kernels");
  return 0;
}

int end(const Words& words) {
  const std::string_view how =
      words.choice(0, {"return", "exit", "_exit", "exec", "abort", "segfault", "sigterm", "sigkill",
                       "unfinished", "exit-busy", "fork-busy", "pthread-exit", "last-thread"});
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  run_spins(10);
  std::puts("ran 10 kernels");
  std::this_thread::sleep_for(std::chrono::milliseconds(words.number(1, 0)));

  if (how == "exit") exit_process();
  if (how == "_exit") _exit(kExitStatus);
  if (how == "exec") exec_self("launches", "3");
  if (how == "abort") std::abort();
  if (how == "segfault") touch_forbidden_page();
  if (how == "sigterm") std::raise(SIGTERM);
  if (how == "sigkill") std::raise(SIGKILL);
  if (how == "unfinished") launch_spin(2'000'000'000);
  if (how == "pthread-exit" || how == "last-thread") hand_over(how == "pthread-exit");
  if (how == "exit-busy" || how == "fork-busy") launch_for_ever();
  if (how == "fork-busy") {
    int failures = 0;
    for (int i = 0; i < 20; ++i) failures += in_child([] {}) != 0 ? 1 : 0;
    std::printf("20 children, %d failed\n", failures);
  }
  return kExitStatus;
}

int busy(const Words& words) {
  constexpr uint64_t kBatch = 25;
  constexpr size_t kBatchesInFlight = 20;
  const uint64_t nanoseconds = words.number(0, 200'000);
  std::deque<cudaEvent_t> batches;
  for (uint64_t finished = kBatch;; finished += kBatch) {
    while (batches.size() < kBatchesInFlight) {
      for (uint64_t i = 0; i < kBatch; ++i) launch_spin(nanoseconds);
      check(cudaEventRecord(batches.emplace_back(make_event())));
    }
    check(cudaEventSynchronize(batches.front()));
    check(cudaEventDestroy(batches.front()));
    batches.pop_front();
    const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
    std::printf("finished %lu at %ld\n", finished, time.count());
  }
}
