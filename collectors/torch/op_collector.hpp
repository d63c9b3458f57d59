#pragma once

#include <atomic>

#include "collectors/core/counter_clock.hpp"
#include "collectors/core/launch_context.hpp"
#include "collectors/core/source.hpp"
#include "collectors/core/thread_queues.hpp"
#include "collectors/core/time_source.hpp"
#include "collectors/torch/backward_attribution.hpp"
#include "collectors/torch/observer.hpp"
#include "collectors/torch/op_encoder.hpp"

namespace gputape::torch {

// Queues operators and record_function ranges on the job's threads, as one event at their end.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final.
class OpCollector final : public Source {
 public:
  OpCollector(SourceHost& host, SourceLinks& links, ChunkPool& chunks);

  void count_lost_operator() { host_.losses().add(LossReason::MemoryLimit, 1); }

  // From an operator's begin to its end.
  struct Notes {
    OpCollector* collector = nullptr;
    Nanoseconds start = 0;  // 0 if it is not recorded.
    uint64_t id = 0;        // Of a range that is listed as open.
    std::string_view name;  // Asking PyTorch again would take a call and a strlen.
    Origin origin;
    uint32_t thread = 0;
    uint32_t calling_thread = 0;
    StepRole step_role = StepRole::None;
  };
  // All throw std::bad_alloc.
  void begin(const Op& op, Notes& notes);
  void end(const Op& op, const Notes& notes);
  void begin_backward();
  void end_backward();

  bool drain(RecordSink& sink) override;
  void complete_block(segment::BlockEncoder& encoder) override {
    encoder_.list_open_ranges(encoder, time_.now());
  }
  void request_stop() override { stopped_ = true; }

 private:
  struct Queue final : ThreadQueue {
    using ThreadQueue::ThreadQueue;
    CounterClock<const TimeSource> clock;
  };

  Queue& own_queue();
  Nanoseconds time_of(const Op& op, Queue& queue) const;
  void look_for_optimizer_around();
  void copy_args(const Op& op, bool wants_shapes, std::string& args);
  bool enqueue(Queue& queue, const auto& make_event, std::string_view name, std::string_view args);

  SourceHost& host_;
  SourceLinks& links_;
  const TimeSource time_;
  std::atomic<bool> stopped_{false};
  std::atomic<uint64_t> last_id_{0};
  ThreadQueues<Queue> queues_;
  BackwardAttribution backward_{links_};
  OpEncoder encoder_{links_};
};

// The listener for the whole process, since PyTorch's observers outlive a fork. `find` gives the
// collector of this process, or null; `begins` is false for the end of an operator.
Listener& listener_for(OpCollector* (*find)(bool begins) noexcept);

// Around a call of backward(), for that same collector.
void backward_began() noexcept;
void backward_ended() noexcept;

}  // namespace gputape::torch
