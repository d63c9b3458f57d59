#pragma once

// What sources learn from one another, since none includes another.

#include <atomic>
#include <bit>
#include <functional>
#include <mutex>
#include <optional>
#include "collectors/core/frame_table.hpp"
#include "collectors/core/launch_context.hpp"
#include "common/capture.hpp"
#include "common/trace_set.hpp"

namespace gputape {

// Where to look for an optimizer's step() in the Python stack.
enum class OptimizerSearch : uint8_t { AroundRange, AroundRegion, FurtherOut };

class StepMarkers {
 public:
  // Pass the result on when the range ends, unless it is None.
  virtual StepRole range_began(std::string_view name) noexcept = 0;
  // The role of the compiled region that begins, or with FurtherOut of the one that is open.
  virtual StepRole role_of_region(OptimizerSearch search) noexcept = 0;
  virtual void range_ended(StepRole role, std::string_view name) noexcept = 0;
  // For a range that any thread may end. True if its role is Chosen.
  virtual bool started(std::string_view name) noexcept = 0;
  virtual void marked(std::string_view name) noexcept = 0;
  virtual void gradient_scale_updated() noexcept = 0;
  // Around the launch of a graph.
  virtual void replay_began(const CapturedMarkers& markers) noexcept = 0;
  virtual void replay_ended(const CapturedMarkers& markers) noexcept = 0;
  // Whether the steps are, or may yet turn out to be, marked by operators and not just ranges.
  [[nodiscard]] virtual bool needs_operators() const = 0;

 protected:
  ~StepMarkers() = default;
};

// Each of these is about the calling thread.
class PythonStacks {
 public:
  // The stack goes on outwards with `outer`, which is another thread's.
  virtual Origin read(TraceSet wanted, Origin outer, bool may_take_gil) noexcept = 0;
  // Identifies the optimizer whose step() it is in. 0 if there is none.
  virtual uint64_t optimizer_here(OptimizerSearch search) noexcept = 0;
  virtual void on_optimizer_stepped() noexcept = 0;
  // Its PyThreadState, or null.
  virtual const void* thread_state() noexcept = 0;
  // As a StackSample has it. Throws std::bad_alloc.
  virtual std::string stack_text() = 0;

 protected:
  ~PythonStacks() = default;
};

class NativeStacks {
 public:
  virtual FrameId read() noexcept = 0;

 protected:
  ~NativeStacks() = default;
};

// For what PyTorch tells its observers nothing of, and only Python's side can see.
struct UnobservedHooks {
  void* (*begin_range)(const char* name);  // Gives null to pass it over. Throws std::bad_alloc.
  void (*end_range)(void* range);
  void (*begin_backward)() noexcept;
  void (*end_backward)() noexcept;
};

class SourceLinks {
 public:
  explicit SourceLinks(FrameTable& frames) : frames_(frames) {}

  // The calling thread's stacks, as far as `wanted` has them.
  // `may_take_gil`: the thread has just come from Python, and holds no lock of PyTorch's or CUDA's.
  [[nodiscard]] Origin stacks_here(TraceSet wanted, bool may_take_gil) const noexcept;
  [[nodiscard]] Origin origin_of_launch() const noexcept;
  // With the scopes too, since a replay runs outside them.
  Origin origin_of_graph_node() noexcept;

  // The calling thread launches work. Each call counts as a sign that it is not stalled.
  void note_launching_thread(LaunchContext& context) {
    if (context.sampled == nullptr) [[unlikely]] {
      // Python may be found later, or another thread may end. It tries ever more rarely at first.
      constexpr uint32_t kLongestPause = 1024;
      const uint32_t tries = ++context.unsampled_launches;
      if (!std::has_single_bit(tries) && tries % kLongestPause != 0) return;
      if (const void* state = python->thread_state())
        context.sampled = launching_threads.join(state);
      if (context.sampled == nullptr) return;
    }
    std::atomic<uint32_t>& count = context.sampled->operators;
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  // That of the capture which is open or warming up.
  CounterChoice counter_choice() {
    const std::lock_guard lock(choice_mutex_);
    return counter_choice_;
  }
  void set_counter_choice(CounterChoice choice) {
    const std::lock_guard lock(choice_mutex_);
    counter_choice_ = std::move(choice);
  }

  LaunchingThreads launching_threads;

  // These five are set before any source starts.
  StepMarkers* steps = nullptr;
  PythonStacks* python = nullptr;
  NativeStacks* native = nullptr;
  std::function<void(Nanoseconds time)> on_step_ended;
  std::function<void(bool starts)> on_profiler_call;  // cudaProfilerStart or cudaProfilerStop.

  // These two are for the switcher's thread.
  bool observes_torch = false;
  const UnobservedHooks* unobserved_hooks = nullptr;  // Set while operators are observed.

  // What is recorded now. Empty between windows.
  std::atomic<TraceSet> collecting{};
  // That, and what a graph captured between windows will need.
  std::atomic<TraceSet> attributing{};
  std::atomic<bool> skips_operators{false};  // As the Demand has it.
  // What began later is in no window.
  std::atomic<Nanoseconds> collected_until{0};
  // With --every: from when all sources have been off. The largest time while any is on.
  std::atomic<Nanoseconds> untraced_since{INT64_MAX};

 private:
  FrameTable& frames_;
  std::mutex choice_mutex_;
  CounterChoice counter_choice_;
};

}  // namespace gputape
