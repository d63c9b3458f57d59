#pragma once

// What a process did, with each event joined to what caused it. Times count from the recording's
// base time, and a `correlation` never repeats. An event and what it refers to last only until the
// sink returns, unless it copies a shared pointer. Events whose records agree in all shared fields
// have one `memo`, in which the sink may keep what it makes of them.

#include <optional>
#include <string>
#include <string_view>
#include "tools/model/forward_operators.hpp"
#include "tools/model/recent_calls.hpp"
#include "tools/recording/steps.hpp"

namespace gputape {

struct CallEvent {
  const Call& record;
  const std::string& name;  // As traces show it.
  Timed times;
  const RecentCall& call;  // Its step, ranges and launcher, as its GPU work will have them.
  const Site* site;        // Its own stacks, if they were recorded.
  int64_t correlation;
  bool is_hidden;  // It was recorded only to tell which work belongs to a window.
  const Memo& memo;
};

// The call that some work or a wait came from.
struct Launch {
  const RecentCall* call = nullptr;  // Null if the recording lacks it.
  int64_t correlation = 0;
  // The sink has had the call, unhidden, and it began before the work ended.
  bool can_be_linked = false;
};

// A kernel, copy or memset. Just one of the three pointers is set.
struct WorkEvent {
  // -1 if its call is missing.
  [[nodiscard]] Nanoseconds launched() const {
    return launch.call != nullptr ? launch.call->start : -1;
  }
  // For work from one of autograd's threads, the thread that called backward().
  [[nodiscard]] uint32_t thread() const { return launch.call != nullptr ? launch.call->owner : 0; }

  const GpuWork& record;
  const std::string& name;
  Timed times;
  Launch launch;
  int64_t step;
  int32_t stretch;  // Between two stretches, the GPU was not watched.
  uint64_t external_id;
  const Launcher* launcher;
  const Collective* collective;
  const AnnotationChain& ranges;
  const Memo& memo;
  const Kernel* kernel = nullptr;
  const Copy* copy = nullptr;
  const Memset* memset = nullptr;
  bool is_whole_graph = false;  // Its kernel stands for all the work of one replay.
};

// A wait of the host or of a stream.
struct WaitEvent {
  // The recording of the CUDA event that it waited for.
  struct Awaited {
    uint32_t stream;
    int64_t correlation;
    const RecentCall* call;  // Null if the recording lacks it.
  };

  [[nodiscard]] bool is_for_event() const {
    return record.kind == SyncKind::Event || record.kind == SyncKind::StreamWaitEvent;
  }

  const Sync& record;
  uint32_t device;
  Timed times;
  Launch launch;
  int64_t step;
  std::optional<Awaited> awaited;
  const Memo& memo;
};

// An NVTX or record_function range, a mark, or a Python function of an imported trace.
struct RangeEvent {
  const Range& record;
  Timed times;
  int64_t step;  // At its start.
  uint64_t external_id;
  const Site* site;  // Its own, if that was recorded.
  const Memo& memo;
  const segment::DecodedBlock& block;
  const Memo& block_memo;
  bool is_annotation = false;  // GPU work can lie within it.
};

struct OperatorEvent {
  const RangeEvent& range;
  const Operator& op;
  const Site* site;  // Its own, or else that of its forward operator or of what is around it.
  bool is_outermost;
  bool shares_site;  // With the operator around it.
  // Itself, or the forward operator of a backward one. Null if autograd has no part in it.
  const ForwardOperators::Forward* forward;
  bool is_within_product = false;
};

struct StepEvent : Step {
  const RangeEvent& range;
  int32_t stretch;
};

// A value that holds until the next sample of its name and device. Those from before the chosen
// time come too.
struct CounterEvent {
  std::string_view name;
  std::string_view unit;
  uint32_t device;  // kNoId for a counter of the process itself.
  Nanoseconds time;
  double value;
  Nanoseconds duration = 0;  // Of a hardware counter's sample.
};

// The counter that has the number of each XID error as its value.
constexpr std::string_view kXidCounter = "XID error";

struct StackSampleEvent {
  const StackSample& record;
  Timed times;
  int64_t step;
  const Site& site;
  const Site* gil_holders_site;  // Null unless it was read.
};

// A stretch from which records are missing.
struct GapEvent {
  enum class Cause : uint8_t { Dropped, Missing };  // By the recorder, or from the folder.

  Cause cause;
  uint64_t records;
  Timed times;  // Both are 0 if they are unknown.
};

// Takes the chosen events of one process. Those of one kind come in order of their start.
class EventSink {
 public:
  EventSink() = default;
  EventSink(const EventSink&) = delete;
  EventSink& operator=(const EventSink&) = delete;
  virtual ~EventSink() = default;

  virtual void on_call(const CallEvent& /*call*/) {}
  virtual void on_work(const WorkEvent& /*work*/) {}
  virtual void on_wait(const WaitEvent& /*wait*/) {}
  virtual void on_range(const RangeEvent& /*range*/) {}
  virtual void on_operator(const OperatorEvent& /*op*/) {}
  virtual void on_step(const StepEvent& /*step*/) {}
  virtual void on_counter(const CounterEvent& /*sample*/) {}
  virtual void on_stack_sample(const StackSampleEvent& /*sample*/) {}
  virtual void on_gap(const GapEvent& /*gap*/) {}
  virtual void on_overhead(const Overhead& /*overhead*/, Timed /*times*/) {}
  virtual void on_context_change(const ContextChange& /*change*/, Nanoseconds /*time*/) {}
  // After the last event. `bounds` enclose what was chosen.
  virtual void on_end(Span /*bounds*/) {}

  // The rest come for what is read around the chosen part too.

  // Work that would be chosen, but that runs outside the time range. It still fills its queue.
  virtual void on_work_out_of_range(const WorkEvent& /*work*/) {}
  // Work that steps or windows other than the chosen ones have launched.
  virtual void on_other_work(Timed /*times*/) {}
  virtual void on_untraced_step(const Step& /*step*/) {}
  virtual void on_thread_name(const ThreadName& /*name*/) {}
  // These two show what the process is a member of. PyTorch describes a group's making and waits as
  // it does its collectives.
  virtual void on_group_use(const Collective& /*use*/) {}
  virtual void on_communicator(const Communicator& /*made*/) {}
};

}  // namespace gputape
