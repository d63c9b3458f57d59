#include "tools/model/host_join.hpp"

#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "tools/model/origins.hpp"
#include "tools/recording/stored_args.hpp"

namespace gputape {

using RangeRole = BlockCache::RangeRole;

HostJoin::Thread& HostJoin::thread(uint32_t id) {
  if (last_thread_.second == nullptr || last_thread_.first != id)
    last_thread_ = {id, &threads_[id]};
  return *last_thread_.second;
}

// A server may start a thread for each request.
void HostJoin::forget_idle_threads(Nanoseconds now) {
  constexpr size_t kThreadsKept = 4096;
  if (threads_.size() < kThreadsKept + 2 * threads_after_sweep_) [[likely]]
    return;
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    Thread& known = entry->second;
    const bool is_idle = known.backward_caller == 0 && known.runtime_call.end < now &&
                         !known.annotations.around(now, now) && !known.operators.has_open(now);
    entry = is_idle ? threads_.erase(entry) : std::next(entry);
  }
  threads_after_sweep_ = threads_.size();
  last_thread_ = {};
}

bool HostJoin::is_within_runtime_call(const Call& call, CallTraits traits, Thread& caller,
                                      const Item& item) {
  if (call.layer == CallLayer::Runtime) {
    caller.runtime_call = {item.start, item.end};
    caller.runtime_correlation = call.correlation;
    return false;
  }
  if (caller.runtime_call.end == 0 || item.end > caller.runtime_call.end) return false;
  // One that has an ID of its own stays if GPU work may refer to it. And in a trace with whole
  // microseconds, one that only touches the runtime call's edge may not be inside at all.
  const bool is_inside =
      item.start > caller.runtime_call.start && item.end < caller.runtime_call.end;
  return call.correlation == caller.runtime_correlation || (is_inside && !traits.has_gpu_side());
}

void HostJoin::add_call(const Call& call, LoadedBlock& block, const Item& item) {
  BlockCache::Entry& entry = BlockCache::entry_of<Call>(block, item);
  if (!std::exchange(entry.is_filled, true)) {
    entry.name = call.name.view.empty() ? "INVALID" : shown_call_name(call.name.view);
    entry.traits = CallTraits::of(call.name.view);
    entry.site = site_of(call.origin, block, context_.symbolizer);
  }
  forget_idle_threads(item.start);
  Thread& caller = thread(call.thread);
  if (is_within_runtime_call(call, entry.traits, caller, item)) return;

  const Timed times{item.start, item.end};
  const int32_t stretch = context_.selection.stretch_at(item.start);
  std::shared_ptr<const Launcher> launcher = caller.operators.launcher_of(times, entry.site);
  if (context_.selection.infers_launchers() && stretch != Selection::kOutside &&
      entry.traits.has_gpu_side() && !was_observed(launcher.get()))
    infer_launcher(call, times, caller, launcher);
  const uint32_t owner = caller.backward_caller != 0 ? caller.backward_caller : call.thread;
  RecentCalls& calls = context_.calls;
  const RecentCall& recent = calls.add({
      .start = item.start,
      .end = item.end,
      .annotations = caller.annotations.around(item.start, item.end),
      .launcher = std::move(launcher),
      .step = context_.steps.at(item.start),
      .correlation = calls.ids().advance_to(call.correlation, item.start),
      .stretch = stretch,
      .thread = call.thread,
      .owner = owner,
      .capture = capturing_.period(),
      .traits = entry.traits,
      .is_chosen = stretch != Selection::kOutside && context_.is_in_time_range(item) &&
                   context_.is_due(block, item),
      .is_by_capturing_thread =
          capturing_.period() != 0 && (capturing_.has(call.thread) || capturing_.has(owner)),
  });
  follow_graphs(call, recent);
  if (!recent.is_chosen) return;
  context_.sink.on_call({call, entry.name, times, recent, entry.site.get(),
                         calls.ids().shown(recent.correlation), context_.selection.hides_calls(),
                         entry.memo});
}

// No operator tells autograd's thread whose ranges it works within, so its calls do.
void HostJoin::infer_launcher(const Call& call, Timed times, Thread& caller,
                              std::shared_ptr<const Launcher>& launcher) {
  const int64_t step = context_.steps.at(times.start);
  if (step == kNoStep) return;
  if (!scout_) scout_ = std::make_unique<StepScout>(context_);
  const StepCall* scouted = scout_->find(step, times.start, call.correlation);
  if (scouted == nullptr) return;
  if (scouted->owner != call.thread) {
    caller.backward_caller = scouted->owner;
    caller.annotations.inherit(thread(scouted->owner).annotations.around(times.start, times.end),
                               times);
  }
  if (!scouted->launcher) return;
  if (launcher && launcher->collective) {
    auto with_collective = std::make_shared<Launcher>(*scouted->launcher);
    with_collective->collective = launcher->collective;
    launcher = std::move(with_collective);
  } else {
    launcher = scouted->launcher;
  }
}

void HostJoin::follow_graphs(const Call& call, const RecentCall& recent) {
  using Waited = GraphLaunches::Waited;
  const CallTraits traits = recent.traits;
  // A capture that has gone wrong ends with an error.
  if (traits.role == CallRole::EndsCapture) capturing_.end(call.thread);
  if (call.result != 0) return;
  GraphLaunches& launches = context_.graph_launches;
  if (traits.role == CallRole::BeginsCapture) capturing_.begin(call.thread);
  if (traits.kind == CallKind::StreamSync) launches.note_wait(recent, Waited::ForSomeStream);
  if (traits.kind == CallKind::DeviceSync) launches.note_wait(recent, Waited::ForDevice);
  if (traits.kind == CallKind::GraphLaunch && recent.is_chosen && !recent.is_by_capturing_thread)
    launches.add(recent, context_.base_time + recent.start);
}

// Autograd's thread works within the ranges of the thread that waits in backward(). So do the
// hooks and final callbacks that it runs between its operators.
void HostJoin::follow_backward(const Range& range, const ForwardOperators::Forward* forward,
                               Timed times) {
  uint32_t caller = range.calling_thread;
  if (caller == 0 && forward != nullptr) caller = forward->host_thread;
  // A checkpoint runs its forward operators again on one of autograd's threads.
  if (caller != 0 && thread(caller).backward_caller != 0) caller = thread(caller).backward_caller;
  Thread& own = thread(range.thread);
  if (caller != 0 && caller != range.thread) own.backward_caller = caller;
  if (own.backward_caller == 0) return;
  own.annotations.inherit(thread(own.backward_caller).annotations.around(times.start, times.end),
                          times);
}

void HostJoin::fill(BlockCache::Entry& entry, const Range& range, LoadedBlock& block) {
  entry.is_filled = true;
  entry.site = site_of(range.origin, block, context_.symbolizer);
  const std::string_view category = range.category.view;
  if (category == kCompileCategory) {
    Members args;
    add_stored_args(range.args.view, args);
    if (const auto* stack = find_arg<std::string>(args, "Call stack"))
      entry.site = std::make_shared<Site>(Site{{}, site_of_stack(*stack)->line});
  }
  if (range.kind == RangeKind::Mark) return;
  if (step_number(range)) {
    entry.role = RangeRole::Step;
  } else if (category == kOperatorCategory) {
    if (range.is_backward || range.calling_thread != 0 ||
        range.name.view.starts_with("autograd::engine::"))
      entry.role = RangeRole::AutogradOperator;
    entry.op = Operator::named(range.name.view, range.args.view);
  } else if (category == kAnnotationCategory &&
             (range.kind == RangeKind::Nested || range.kind == RangeKind::StartEnd)) {
    entry.role = RangeRole::Annotation;
  } else if (category == "python_function" && range.kind == RangeKind::Nested) {
    entry.role = RangeRole::PythonFunction;
  }
}

const HostJoin::Communication& HostJoin::communication_in(const Range& range) {
  return communication_.of(range.args.view, [](const Members& args) {
    return Communication{Collective::in(args), Communicator::in(args)};
  });
}

void HostJoin::add_nccl_range(const Range& range, Timed times) {
  const auto& [collective, communicator] = communication_in(range);
  if (collective) {
    thread(range.thread).operators.open_nccl_call(collective, times);
  } else if (!communicator.id.empty()) {
    context_.sink.on_communicator(communicator);
  }
}

void HostJoin::add_range(const Range& range, LoadedBlock& block, BlockCache::Entry& entry,
                         const Item& item) {
  if (!entry.is_filled) fill(entry, range, block);
  forget_idle_threads(item.start);
  // A row's place in the recording is the same at every reading.
  const bool is_numbered = !context_.process.is_imported() && item.kind == Range::kKind;
  const RangeEvent event{range,
                         {item.start, item.end},
                         context_.steps.at(item.start),
                         is_numbered ? block.records_before + item.row + 1 : range.external_id,
                         entry.site.get(),
                         entry.memo,
                         *block.records,
                         BlockCache::of(block).memo,
                         entry.role == RangeRole::Annotation};
  const bool is_chosen = context_.is_chosen(block, item);
  if (range.kind == RangeKind::Nested && !range.args.view.empty() && range.domain.view == "NCCL")
    add_nccl_range(range, event.times);
  if (entry.op) return add_operator(event, entry, is_chosen);
  if (entry.role == RangeRole::Step) {
    if (context_.process.found_steps.empty()) add_step(event, is_chosen);
    return;
  }
  if (entry.role == RangeRole::Annotation) {
    if (range.calling_thread != 0) follow_backward(range, nullptr, event.times);
    thread(range.thread).annotations.open(range, event.external_id, event.times);
  } else if (entry.role == RangeRole::PythonFunction) {
    thread(range.thread).operators.open_function(range.name.view, event.times);
  }
  if (is_chosen) context_.sink.on_range(event);
}

void HostJoin::add_found_steps(const LoadedBlock& block, Nanoseconds now) {
  const ProcessRecording& process = context_.process;
  for (; next_found_step_ < process.found_steps.size(); ++next_found_step_) {
    const FoundStep& found = process.found_steps[next_found_step_];
    if (process.first - context_.base_time + found.times.start > now) return;
    const Timed times = found_step(process, context_.base_time, next_found_step_).times;
    const std::string name = std::string(kStepPrefix) + std::to_string(next_found_step_);
    Range range;
    range.name = name;
    range.category = kAnnotationCategory;
    range.domain = found.label;
    range.kind = RangeKind::Step;
    range.thread = found.thread;
    range.step = next_found_step_ + 1;
    const Memo memo;
    add_step({range, times, kNoStep, 0, nullptr, memo, *block.records, BlockCache::of(block).memo},
             context_.selection.time_range().overlaps(times.start, times.end) &&
                 context_.selection.shows(times.start, times.end));
  }
}

void HostJoin::add_step(const RangeEvent& event, bool is_chosen) {
  const Range& range = event.record;
  const std::optional<End>& end = context_.process.end;
  // What follows the last marker of a job that ran to its end is its clean-up.
  if (range.unfinished && range.kind == RangeKind::Step && end && end->kind == EndKind::Exit)
    return;
  const StepEvent step{
      step_of(range, event.times), event,
      context_.selection.stretch_at(std::midpoint(event.times.start, event.times.end))};
  context_.steps.begin(step);
  if (is_chosen) context_.sink.on_step(step);
}

void HostJoin::add_operator(const RangeEvent& event, const BlockCache::Entry& entry,
                            bool is_chosen) {
  const Range& range = event.record;
  ThreadOperators::Opened opened;
  const ForwardOperators::Forward* forward = nullptr;
  if (range.kind == RangeKind::Nested) {
    if (range.is_backward) forward = forward_.find(range);
    if (entry.role == RangeRole::AutogradOperator) follow_backward(range, forward, event.times);
    auto collective =
        Collective::may_be_in(range.args.view) ? communication_in(range).collective : nullptr;
    if (collective) context_.sink.on_group_use(*collective);
    opened = thread(range.thread)
                 .operators.open({event.times, event.external_id, entry.op,
                                  entry.site || forward == nullptr ? entry.site : forward->site,
                                  std::move(collective), range.is_backward});
    if (range.sequence != 0 && !range.is_backward) {
      ForwardOperators::Forward& added = forward_.add(range);
      added.site = *opened.site;
      forward = &added;
    }
  }
  if (!is_chosen) return;
  context_.sink.on_operator(
      {event, *entry.op, opened.site != nullptr ? opened.site->get() : nullptr, opened.is_outermost,
       opened.shares_site, range.sequence != 0 ? forward : nullptr, opened.is_within_product});
}

void HostJoin::add_stack_sample(LoadedBlock& block, const Item& item) {
  if (!context_.is_chosen(block, item)) return;
  const auto sample = block.record<StackSample>(item);
  BlockCache::Entry& entry = BlockCache::entry_of<StackSample>(block, item);
  if (!entry.site) entry.site = site_of_stack(sample.stack.view);
  const auto holder = sample.gil_holders_stack.view.empty()
                          ? nullptr
                          : site_of_stack(sample.gil_holders_stack.view);
  context_.sink.on_stack_sample(
      {sample, {item.start, item.end}, context_.steps.at(item.start), *entry.site, holder.get()});
}

}  // namespace gputape
