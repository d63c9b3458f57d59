#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "collectors/core/counter_clock.hpp"
#include "collectors/core/launch_context.hpp"
#include "collectors/core/source.hpp"
#include "collectors/core/thread_queues.hpp"
#include "collectors/core/time_source.hpp"
#include "collectors/torch/backward_calls.hpp"
#include "collectors/torch/forward_origins.hpp"
#include "collectors/torch/observer.hpp"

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
  void complete_block(segment::BlockEncoder& encoder) override;
  void request_stop() override { stopped_ = true; }

 private:
  // In a queue, the name and the args follow.
  struct Event {
    Timed times;  // The end is 0 for a range that has only begun.
    uint64_t id = 0;
    uint64_t sequence = 0;
    uint64_t autograd_thread = 0;
    FrameId python = 0;
    FrameId module = 0;
    uint32_t thread = 0;
    uint32_t calling_thread = 0;
    uint32_t name_size = 0;
    uint32_t args_size = 0;
    bool is_annotation = false;
    bool is_backward = false;
    bool is_collective = false;  // Then the args are JSON, and else copied inputs.
    RangeKind kind = RangeKind::Nested;
  };

  struct Opened {
    Event event;
    std::string name;
  };

  struct Queue final : ThreadQueue {
    using ThreadQueue::ThreadQueue;
    CounterClock<const TimeSource> clock;
  };

  Queue& own_queue();
  Nanoseconds time_of(const Op& op, Queue& queue) const;
  void look_for_optimizer_around();
  void note_caller(const Op& op, LaunchContext& context, Notes& notes);
  void note_origin(const Op& op, LaunchContext& context, LaunchContext::Scope* scope, Notes& notes);
  void copy_args(const Op& op, bool wants_shapes, std::string& args);
  bool enqueue(Queue& queue, const auto& make_event, std::string_view name, std::string_view args);

  void handle(const Event& event, std::string_view name, std::string_view args, RecordSink& sink);
  Range to_record(const Event& event, std::string_view name);
  const std::string& json_of(std::string_view inputs);

  SourceHost& host_;
  SourceLinks& links_;
  const TimeSource time_;
  std::atomic<bool> stopped_{false};
  std::atomic<uint64_t> last_id_{0};
  ThreadQueues<Queue> queues_;
  ForwardOrigins forward_origins_;
  BackwardCalls backward_calls_;

  // For the encoding thread alone.
  alignas(64) std::map<uint64_t, Opened> open_;
  std::set<uint64_t> ended_early_;  // Their end was in a queue that was drained first.
  bool opened_since_listed_ = false;
  std::unordered_map<std::string, std::string> json_of_inputs_;
  size_t json_bytes_ = 0;
  std::string key_;
  TextMemo operator_memo_;
  TextMemo annotation_memo_;
};

// The listener for the whole process, since PyTorch's observers outlive a fork. `find` gives the
// collector of this process, or null; `begins` is false for the end of an operator.
Listener& listener_for(OpCollector* (*find)(bool begins) noexcept);

// Around a call of backward(), for that same collector.
void backward_began() noexcept;
void backward_ended() noexcept;

}  // namespace gputape::torch
