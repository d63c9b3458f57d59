#pragma once

#include <atomic>
#include <optional>

#include "collectors/core/rare_records.hpp"
#include "collectors/core/wakeup.hpp"
#include "collectors/python/gil.hpp"
#include "collectors/python/python_source.hpp"
#include "collectors/python/remote_frames.hpp"
#include "collectors/python/thread_probe.hpp"

namespace gputape::python {

// Samples the Python stacks of the threads that launch work, closely while they stall and sparsely
// while operators flow. It sends no signal and never takes the GIL.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final.
class Sampler final : public Source {
 public:
  Sampler(const SourceContext& context, const PythonSource& python, size_t memory_budget)
      : context_(context), python_(python), records_(context.host, memory_budget) {}

  void switch_to(Demand demand) override;
  bool drain(RecordSink& sink) override;
  void request_stop() override;

 private:
  struct Sample {
    bool operator==(const Sample&) const = default;

    std::string stack;
    ThreadState state = ThreadState::Unknown;
    uint32_t gil_holder = 0;
    std::string gil_holders_stack{};
    // Without operators, nothing tells a thread that launches work from one that is stalled.
    bool is_unobserved = false;
  };
  // What is remembered of one thread.
  struct Watch {
    uint32_t thread = 0;
    std::optional<ThreadProbe> probe;
    uint32_t operators = 0;
    uint64_t position = 0;
    uintptr_t futex = 0;  // That it was last seen to sleep on.
    Nanoseconds sparse_since = 0;
    Nanoseconds stalled_since = 0;  // Or 0.
    Sample last;
    Timed unwritten;  // The time for which `last` has held.
  };

  struct Readers {
    RemoteFrames frames;
    Gil gil;
  };

  void run(const Api& api, const Layout& layout);
  // Gives for how long the thread has been stalled in one place, or -1.
  Nanoseconds look_at(LaunchingThreads::Slot& slot, Watch& watch, Readers& readers, Timed tick);
  Sample take_sample(const void* state, Watch& watch, Readers& readers, bool has_moved) const;
  void write(Watch& watch, bool is_sparse);

  const SourceContext context_;
  const PythonSource& python_;
  RareRecords records_;
  bool has_tried_ = false;
  Wakeup wakeup_;
  std::atomic<bool> is_on_{false};
  std::atomic<bool> is_stopped_{false};
};

}  // namespace gputape::python
