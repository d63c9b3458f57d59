#include "collectors/torch/op_collector.hpp"

#include <array>
#include <atomic>
#include <cstring>
#include <span>
#include <utility>

#include "collectors/core/job_thread.hpp"
#include "collectors/core/short_copy.hpp"

namespace gputape::torch {
namespace {

constexpr std::string_view kScaleUpdate = "aten::_amp_update_scale_";
constexpr std::string_view kCompiledRegion = "Torch-Compiled Region";
constexpr std::string_view kFusedOperator = "aten::_fused_";
constexpr std::string_view kBackwardWrapper = "autograd::engine::evaluate_function";
constexpr size_t kMostOpenRanges = 1024;
constexpr size_t kLongestInputs = size_t{64} << 10;
constexpr size_t kLongestName = 4096;

constexpr size_t padded(size_t size) { return (size + 7) & ~size_t{7}; }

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
  const size_t size = sizeof(Event) + padded(name.size() + args.size());
  auto* room = reinterpret_cast<char*>(queue.reserve(size));
  if (room == nullptr) {
    if (const Timed times = make_event().times; times.end != 0)
      host_.losses().add(LossReason::MemoryLimit, 1, times);
    return false;
  }
  Event& event = *new (room) Event(make_event());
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
  note_caller(op, context, notes);
  note_origin(op, context, scope, notes);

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
    return Event{.times = {notes.start, 0},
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

// A checkpoint calls backward() again, from within the first call, whose work it still is.
void OpCollector::begin_backward() {
  LaunchContext& context = LaunchContext::of_this_thread();
  if (context.open_backward_calls++ != 0 || context.is_autograd_worker) return;
  auto call = std::make_shared<BackwardCall>();
  call->thread = own_queue().thread();
  call->autograd_thread = context.autograd_thread;
  call->origin = links_.stacks_here(links_.attributing.load() & kPythonStacks, false);
  for (const LaunchContext::Scope& scope : context.scopes()) {
    if (scope.kind == FrameKind::Range && scope.step_role != StepRole::Profiler)
      call->ranges.emplace_back(scope.name());
  }
  backward_calls_.begin(std::move(call));
}

void OpCollector::end_backward() {
  LaunchContext& context = LaunchContext::of_this_thread();
  if (context.open_backward_calls == 0) return;
  if (--context.open_backward_calls == 0) backward_calls_.end(own_queue().thread());
}

// DDP's and FSDP's last callbacks run on an autograd thread too, outside any backward operator.
inline void OpCollector::note_caller(const Op& op, LaunchContext& context, Notes& notes) {
  context.autograd_thread = op.thread();
  const bool is_node = op.is_backward_node();
  const bool is_outermost = context.is_in_outermost_operator();
  if (is_outermost && context.open_backward_calls == 0 && notes.name.starts_with(kBackwardWrapper))
    context.is_autograd_worker = true;
  if (!context.is_autograd_worker) [[likely]]
    return;
  if (is_node || context.scopes().size() == 1)
    backward_calls_.find_caller(context, is_node ? op.forward_thread() : 0);
  if (context.caller) notes.calling_thread = context.caller->thread;
}

inline void OpCollector::note_origin(const Op& op, LaunchContext& context,
                                     LaunchContext::Scope* scope, Notes& notes) {
  const TraceSet wanted = links_.attributing.load() & kPythonStacks;
  const bool has_stacks = !wanted.empty();
  const Origin here =
      has_stacks ? links_.stacks_here(wanted, context.is_in_outermost_operator()) : Origin();
  const int64_t sequence = op.sequence_number();
  if (scope != nullptr && op.is_backward_node()) {
    // The wrapper goes on to reduce and accumulate the node's gradients.
    const auto scopes = context.scopes();
    const bool is_wrapped = scopes.size() > 1 && scope[-1].name().starts_with(kBackwardWrapper);
    for (LaunchContext::Scope& part : scopes.last(is_wrapped ? 2 : 1)) {
      part.is_backward = true;
      part.sequence = sequence + 1;
      part.autograd_thread = op.forward_thread();
      part.forward = has_stacks ? forward_origins_.find(op.forward_thread(), sequence) : Origin();
      part.module_at_start = here.module;
    }
  }
  if (!has_stacks) return;
  notes.origin = context.attribute(here);
  if (sequence >= 0 && !op.is_backward_node())
    forward_origins_.add(op.thread(), sequence, notes.origin);
}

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
      return Event{.times = {notes.start, now},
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
  const auto use = [&](ThreadQueue& /*queue*/, std::span<const std::byte> events) {
    while (!events.empty()) {
      Event event;
      std::memcpy(static_cast<void*>(&event), events.data(), sizeof event);
      const auto* name = reinterpret_cast<const char*>(events.data() + sizeof event);
      handle(event, {name, event.name_size}, {name + event.name_size, event.args_size}, sink);
      events = events.subspan(sizeof event + padded(event.name_size + event.args_size));
    }
  };
  return queues_.drain(use, [](ThreadQueue& /*queue*/) {});
}

void OpCollector::handle(const Event& event, std::string_view name, std::string_view args,
                         RecordSink& sink) {
  if (event.times.end == 0) {
    if (ended_early_.erase(event.id) != 0) return;
    // The oldest is only no longer listed: its end still brings the whole range.
    if (open_.size() == kMostOpenRanges) open_.erase(open_.begin());
    open_.emplace(event.id, Opened{event, std::string(name)});
    opened_since_listed_ = true;
    return;
  }
  if (event.id != 0 && open_.erase(event.id) == 0) {
    if (ended_early_.size() == kMostOpenRanges) ended_early_.erase(ended_early_.begin());
    ended_early_.insert(event.id);
  }
  if (event.times.start > links_.collected_until) return;
  Range record = to_record(event, name);
  if (!args.empty()) record.args = event.is_collective ? args : json_of(args);
  sink.add(record);
}

Range OpCollector::to_record(const Event& event, std::string_view name) {
  Range record;
  static_cast<Timed&>(record) = event.times;
  record.name = name;
  record.category = event.is_annotation ? Text(kAnnotationCategory, &annotation_memo_)
                                        : Text(kOperatorCategory, &operator_memo_);
  record.kind = event.kind;
  record.thread = event.thread;
  record.origin = {event.python, event.module};
  record.sequence = event.sequence;
  record.autograd_thread = event.autograd_thread;
  record.is_backward = event.is_backward;
  record.calling_thread = event.calling_thread;
  return record;
}

const std::string& OpCollector::json_of(std::string_view inputs) {
  constexpr size_t kMostJsonBytes = 1'000'000;
  constexpr size_t kBytesPerEntry = 128;
  if (json_bytes_ > kMostJsonBytes) {
    json_of_inputs_.clear();
    json_bytes_ = 0;
  }
  const auto [entry, is_new] = json_of_inputs_.try_emplace(key_ = inputs, "{");
  std::string& json = entry->second;
  if (is_new) {
    append_inputs_json(inputs, json);
    json += '}';
    json_bytes_ += kBytesPerEntry + json.size();
  }
  return json;
}

void OpCollector::complete_block(segment::BlockEncoder& encoder) {
  if (!std::exchange(opened_since_listed_, false) && encoder.empty()) return;
  const Nanoseconds now = time_.now();
  for (const auto& [id, range] : open_) {
    if (range.event.times.start > links_.collected_until) continue;
    OpenRange record{to_record(range.event, range.name)};
    record.end = now;
    record.unfinished = true;
    encoder.add(record);
  }
}

}  // namespace gputape::torch
