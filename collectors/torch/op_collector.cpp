#include "collectors/torch/op_collector.hpp"

#include <array>
#include <atomic>
#include <span>
#include <utility>

#include "collectors/core/job_thread.hpp"
#include "collectors/core/short_copy.hpp"

namespace gputape::torch {
namespace {

constexpr std::string_view kScaleUpdate = "aten::_amp_update_scale_";
constexpr std::string_view kCompiledRegion = "Torch-Compiled Region";
constexpr std::string_view kFusedOperator = "aten::_fused_";
constexpr size_t kLongestInputs = size_t{64} << 10;
constexpr size_t kLongestName = 4096;

uint64_t key_of(const OpCollector::Notes& notes) { return reinterpret_cast<uintptr_t>(&notes); }

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final.
class Forwarder final : public Listener {
 public:
  std::atomic<OpCollector* (*)(bool) noexcept> find{nullptr};

  bool begin(const Op& op, Memo& memo) noexcept override {
    OpCollector* collector = find.load(std::memory_order_relaxed)(true);
    if (collector == nullptr) return false;
    auto& notes = memo.emplace<OpCollector::Notes>();
    try {
      collector->begin(op, notes);
    } catch (const std::bad_alloc&) {
      notes.start = 0;
      collector->count_lost_operator();
    }
    return notes.collector != nullptr;
  }

  void end(const Op& op, const Memo& memo) noexcept override {
    const auto& notes = memo.get<OpCollector::Notes>();
    // In a forked child, what the parent began is the parent's.
    if (notes.collector != find.load(std::memory_order_relaxed)(false)) return;
    try {
      notes.collector->end(op, notes);
    } catch (const std::bad_alloc&) {
      notes.collector->count_lost_operator();
    }
  }
};

constinit Forwarder forwarder;

}  // namespace

Listener& listener_for(OpCollector* (*find)(bool begins) noexcept) {
  forwarder.find = find;
  return forwarder;
}

void backward_began() noexcept {
  if (OpCollector* collector = forwarder.find.load()(false))
    guarded([&] { collector->begin_backward(); });
}

void backward_ended() noexcept {
  if (OpCollector* collector = forwarder.find.load()(false))
    guarded([&] { collector->end_backward(); });
}

OpCollector::OpCollector(SourceHost& host, SourceLinks& links, ChunkPool& chunks)
    : host_(host), links_(links), time_(host.clock()), queues_(host, chunks) {}

inline OpCollector::Queue& OpCollector::own_queue() {
  Queue* queue = queues_.find();
  return queue != nullptr ? *queue : *queues_.add_for_current_thread();
}

// A range can mark a step or a window, whose times it must not cross by a nanosecond.
inline Nanoseconds OpCollector::time_of(const Op& op, Queue& queue) const {
  return op.is_user_annotation() ? time_.now() : queue.clock.now(time_);
}

// The event is made in its place: copying one that was just written field by field stalls the CPU.
bool OpCollector::enqueue(Queue& queue, const auto& make_event, std::string_view name,
                          std::string_view args) {
  name = name.substr(0, kLongestName);
  const size_t size = sizeof(OpEvent) + padded(name.size() + args.size());
  auto* room = reinterpret_cast<char*>(queue.reserve(size));
  if (room == nullptr) {
    if (const Timed times = make_event().times; times.end != 0)
      host_.losses().add(LossReason::MemoryLimit, 1, times);
    return false;
  }
  OpEvent& event = *new (room) OpEvent(make_event());
  event.name_size = static_cast<uint32_t>(name.size());
  event.args_size = static_cast<uint32_t>(args.size());
  args.copy(copy_short(name, room + sizeof event), args.size());
  queue.commit(size);
  return true;
}

void OpCollector::begin(const Op& op, Notes& notes) {
  if (stopped_.load(std::memory_order_relaxed)) return;
  notes.collector = this;
  const std::string_view name = notes.name = op.name();
  const bool is_annotation = op.is_user_annotation();
  if (is_annotation) {
    notes.step_role = links_.steps->range_began(name);
  } else if (name.starts_with(kCompiledRegion)) {
    notes.step_role = links_.steps->role_of_region(OptimizerSearch::AroundRegion);
    if (notes.step_role == StepRole::None) look_for_optimizer_around();
  } else if (name.starts_with(kFusedOperator)) {
    look_for_optimizer_around();
  }
  // The step itself is recorded in its place.
  if (notes.step_role == StepRole::Profiler) return;

  LaunchContext& context = LaunchContext::of_this_thread();
  links_.note_launching_thread(context);
  LaunchContext::Scope* scope = nullptr;
  if (!op.is_async()) {
    scope =
        &context.open(key_of(notes), is_annotation ? FrameKind::Range : FrameKind::Operator, name);
    scope->step_role = notes.step_role;
  }
  notes.calling_thread = backward_.calling_thread_of(op, name, context);
  notes.origin = backward_.origin_of(op, context, scope);

  // A range may reach into the next window.
  const TraceSet wanted = is_annotation ? links_.attributing : links_.collecting;
  if (!wanted.has(Traced::Ops)) return;
  if (!is_annotation && links_.skips_operators.load(std::memory_order_relaxed)) return;
  if (scope != nullptr) copy_args(op, wanted.has(Traced::Shapes), scope->args);
  Queue& queue = own_queue();
  notes.thread = queue.thread();
  notes.start = time_of(op, queue);
  if (!is_annotation) return;
  const uint64_t id = ++last_id_;
  const auto begun = [&] {
    return OpEvent{.times = {notes.start, 0},
                   .id = id,
                   .autograd_thread = op.thread(),
                   .thread = notes.thread,
                   .calling_thread = notes.calling_thread,
                   .is_annotation = true,
                   .kind = op.is_async() ? RangeKind::AcrossThreads : RangeKind::Nested};
  };
  if (enqueue(queue, begun, name, {})) notes.id = id;
}

// The compiled region that is open may turn out to have called an optimizer's step().
void OpCollector::look_for_optimizer_around() {
  const auto scopes = LaunchContext::of_this_thread().scopes();
  const auto region = std::find_if(scopes.rbegin(), scopes.rend(), [](const auto& scope) {
    return scope.name().starts_with(kCompiledRegion);
  });
  if (region != scopes.rend() && region->step_role == StepRole::None)
    region->step_role = links_.steps->role_of_region(OptimizerSearch::FurtherOut);
}

void OpCollector::begin_backward() { backward_.begin_call(own_queue().thread()); }

void OpCollector::end_backward() { backward_.end_call(own_queue().thread()); }

void OpCollector::copy_args(const Op& op, bool wants_shapes, std::string& args) {
  if (op.is_collective()) {
    op.append_collective_json(args);
  } else if (wants_shapes) {
    std::array<char, 4096> inputs;
    Op::Copied copied = op.copy_inputs(inputs);
    args.assign(inputs.data(), copied.size);
    if (copied.is_whole) return;
    // A compiled graph takes each parameter of the model as an input.
    args.resize(kLongestInputs);
    copied = op.copy_inputs(args);
    args.resize(copied.size);
    if (!copied.is_whole) host_.losses().add(LossReason::NameNotKept, 1);
  }
}

void OpCollector::end(const Op& op, const Notes& notes) {
  const LaunchContext::Scope* scope = LaunchContext::of_this_thread().close(key_of(notes));
  const std::string_view name = notes.name;
  if (notes.start != 0 && !stopped_.load(std::memory_order_relaxed)) {
    Queue& queue = own_queue();
    const Nanoseconds now = std::max(notes.start, time_of(op, queue));
    const bool is_backward = scope != nullptr && scope->is_backward;
    const Origin origin = is_backward && scope->forward != Origin() ? scope->forward : notes.origin;
    const uint64_t sequence = is_backward ? scope->sequence : op.sequence_number() + 1;
    const uint64_t autograd_thread = is_backward ? scope->autograd_thread : op.thread();
    // On a range, the number tells readers that it is record_function's and not NVTX's.
    const bool is_numbered = sequence != 0 || op.is_user_annotation();
    const RangeKind kind = queue.thread() != notes.thread ? RangeKind::AcrossThreads
                           : op.is_async()                ? RangeKind::StartEnd
                                                          : RangeKind::Nested;
    const auto ended = [&] {
      return OpEvent{.times = {notes.start, now},
                     .id = notes.id,
                     .sequence = sequence,
                     .autograd_thread = is_numbered ? autograd_thread : 0,
                     .python = origin.python,
                     .module = origin.module,
                     .thread = notes.thread,
                     .calling_thread = notes.calling_thread,
                     .is_annotation = op.is_user_annotation(),
                     .is_backward = is_backward,
                     .is_collective = op.is_collective(),
                     .kind = kind};
    };
    enqueue(queue, ended, name, scope != nullptr ? scope->args : std::string_view());
  }
  if (const StepRole role = scope != nullptr ? scope->step_role : notes.step_role;
      role != StepRole::None) {
    links_.steps->range_ended(role, name);
  } else if (name == kScaleUpdate) {
    links_.steps->gradient_scale_updated();
  }
}

bool OpCollector::drain(RecordSink& sink) {
  return queues_.drain([&](ThreadQueue& /*queue*/,
                           std::span<const std::byte> events) { encoder_.encode(events, sink); },
                       [](ThreadQueue& /*queue*/) {});
}

}  // namespace gputape::torch
