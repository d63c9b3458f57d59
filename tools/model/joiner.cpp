#include "tools/model/joiner.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>
#include "common/units.hpp"

namespace gputape {
namespace {

// How long before its launch GPU work may seem to start, and still be joined to it.
constexpr Nanoseconds kLargestLead = 100 * kMillisecond;
constexpr size_t kMaxWaiting = 100'000;

}  // namespace

Joiner::Joiner(const ProcessRecording& process, Nanoseconds base_time, Selection selection,
               EventSink& sink, ReadStats& stats, Symbolizer& symbolizer)
    : context_{process, base_time, std::move(selection), sink, stats, symbolizer},
      has_calls_(process.traced("api") || process.info.windowed),
      stream_(
          process, base_time, context_.selection, stats,
          [&sink](const segment::DecodedBlock& block) {
            block.for_each<ThreadName>([&](const ThreadName& name) { sink.on_thread_name(name); });
          }),
      host_(context_),
      gpu_(context_, stream_.blocks().starts_at_beginning()) {
  stats.is_chosen = !context_.selection.empty();
  stats.holes = process.holes;
}

bool Joiner::advance() {
  if (!waiting_work_.empty() && release_first(waiting_work_)) return true;
  if (!waiting_syncs_.empty() && release_first(waiting_syncs_)) return true;
  const auto use = [this](const std::shared_ptr<LoadedBlock>& block, const Item& item) {
    if (!context_.stats.holes.empty()) give_holes_up_to(item.start);
    if (item.kind == CounterSample::kKind) give_errors_up_to(item.start);
    host_.add_found_steps_up_to(*block, item);
    take(block, item);
  };
  if (stream_.next(use) || !waiting_work_.empty() || !waiting_syncs_.empty()) return true;
  give_holes_up_to(segment::kMaxTime);
  give_errors_up_to(segment::kMaxTime);
  const Span bounds = context_.selection.bounds();
  context_.graph_launches.finish(bounds.end == segment::kMaxTime);
  context_.sink.on_end(bounds);
  return false;
}

void Joiner::take(const std::shared_ptr<LoadedBlock>& block, const Item& item) {
  switch (item.kind) {
    case Call::kKind:
      return take_call(*block, item);
    case Kernel::kKind:
      return take_gpu_record<Kernel>(block, item, waiting_work_);
    case WholeGraph::kKind:
      return take_gpu_record<WholeGraph>(block, item, waiting_work_);
    case Copy::kKind:
      return take_gpu_record<Copy>(block, item, waiting_work_);
    case Memset::kKind:
      return take_gpu_record<Memset>(block, item, waiting_work_);
    case Sync::kKind:
      return take_gpu_record<Sync>(block, item, waiting_syncs_);
    case EventRecord::kKind:
      return gpu_.add(block->record<EventRecord>(item));
    case Allocation::kKind:
      return gpu_.add(block->record<Allocation>(item), *block, item);
    case Range::kKind:
      return host_.add_range<Range>(*block, item);
    case OpenRange::kKind:
      return host_.add_range<OpenRange>(*block, item);
    case StackSample::kKind:
      return host_.add_stack_sample(*block, item);
    default:
      if (context_.is_due(*block, item)) take_unjoined(*block, item);
  }
}

void Joiner::take_call(LoadedBlock& block, const Item& item) {
  const auto call = block.record<Call>(item);
  host_.add_call(call, block, item);
  if (!first_chosen_ && item.start >= context_.selection.bounds().start)
    first_chosen_ = context_.calls.ids().unwrapped(call.correlation);
  for (std::deque<Waiting>* queue : {&waiting_work_, &waiting_syncs_}) {
    if (!queue->empty() && queue->front().correlation == call.correlation)
      queue->front().was_sought = false;
  }
}

void Joiner::take_unjoined(const LoadedBlock& block, const Item& item) {
  const Timed times{item.start, item.end};
  EventSink& sink = context_.sink;
  if (item.kind == Loss::kKind) {
    give_gap({GapEvent::Cause::Dropped, block.record<Loss>(item).count, times});
  } else if (item.kind == CounterSample::kKind &&
             context_.selection.stretch_at(item.start) != Selection::kOutside) {
    const auto sample = block.record<CounterSample>(item);
    sink.on_counter({sample.name.view, sample.unit.view, sample.device, item.start, sample.value,
                     item.end - item.start});
  } else if (item.kind == UntracedStep::kKind && context_.process.found_steps.empty()) {
    const auto step = block.record<UntracedStep>(item);
    sink.on_untraced_step({static_cast<int64_t>(step.number), times, std::string(step.label.view)});
  } else if (item.kind == Overhead::kKind && context_.is_chosen(block, item)) {
    sink.on_overhead(block.record<Overhead>(item), times);
  } else if (item.kind == ContextChange::kKind && context_.is_chosen(block, item)) {
    sink.on_context_change(block.record<ContextChange>(item), item.start);
  }
}

template <class Record>
void Joiner::take_gpu_record(const std::shared_ptr<LoadedBlock>& block, const Item& item,
                             std::deque<Waiting>& queue) {
  const auto record = block->record<Record>(item);
  if (context_.selection.goes_by_launch() && !follow_backlog(record.correlation, item)) return;
  RecentCall* call = queue.empty() ? context_.calls.find(record.correlation, item.start) : nullptr;
  if (call != nullptr || (queue.empty() && !has_calls_)) {
    gpu_.add(record, *block, item, call);
  } else {
    queue.push_back({block, item, record.correlation});
  }
}

// The host can be far ahead of the GPU. While work from before the end of the selection still runs,
// chosen work may be queued behind it. False for work from before all that is read.
bool Joiner::follow_backlog(uint32_t correlation, const Item& item) {
  const RecentCall* call = context_.calls.find(correlation, item.start);
  const bool is_older = call == nullptr && correlation != 0 &&
                        stream_.blocks().skips_earlier_blocks() && first_chosen_ &&
                        context_.calls.ids().unwrapped(correlation) < *first_chosen_;
  if (is_older || (call != nullptr && call->start < context_.selection.bounds().end))
    stream_.read_past(std::min(item.end, context_.selection.time_range().end));
  if (is_older && item.kind != Sync::kKind) context_.sink.on_other_work({item.start, item.end});
  return !is_older;
}

bool Joiner::release_first(std::deque<Waiting>& queue) {
  const Item& item = queue.front().item;
  RecentCall* call = std::exchange(queue.front().was_sought, true)
                         ? nullptr
                         : context_.calls.find(queue.front().correlation, item.start);
  const Nanoseconds now = stream_.time();
  if (call == nullptr && now != segment::kMaxTime && now - item.start <= kLargestLead &&
      queue.size() < kMaxWaiting) {
    return false;
  }
  LoadedBlock& block = *queue.front().block;
  const auto add_if = [&]<class Record>(const Record* /*tag*/) {
    if (item.kind == Record::kKind) gpu_.add(block.record<Record>(item), block, item, call);
  };
  std::apply([&](auto... tags) { (add_if(tags), ...); },
             std::tuple<Kernel*, WholeGraph*, Copy*, Memset*, Sync*>());
  queue.pop_front();
  return true;
}

// Some holes are known from the start, and a damaged block adds one when the stream gets there.
void Joiner::give_holes_up_to(Nanoseconds time) {
  const std::vector<Hole>& holes = context_.stats.holes;
  if (holes_seen_ != holes.size()) [[unlikely]] {
    for (; holes_seen_ < holes.size(); ++holes_seen_) {
      if (holes[holes_seen_].when.has_times()) holes_to_come_.push_back(holes[holes_seen_]);
    }
    std::ranges::sort(holes_to_come_, std::greater(),
                      [](const Hole& hole) { return hole.when.start; });
  }
  const Nanoseconds base = context_.base_time;
  for (; !holes_to_come_.empty() && holes_to_come_.back().when.start - base <= time;
       holes_to_come_.pop_back()) {
    const Hole& hole = holes_to_come_.back();
    give_gap(
        {GapEvent::Cause::Missing, hole.records, {hole.when.start - base, hole.when.end - base}});
  }
}

// They are in no block, so each pass over a growing recording would give them again.
void Joiner::give_errors_up_to(Nanoseconds time) {
  const std::vector<GpuError>& errors = context_.process.gpu_errors;
  for (; errors_given_ < errors.size() && !context_.selection.is_of_new_blocks(); ++errors_given_) {
    const GpuError& error = errors[errors_given_];
    const Nanoseconds when = error.time - context_.base_time;
    if (when > time) return;
    if (error.kind == GpuError::Kind::Xid && context_.selection.bounds().overlaps(when, when))
      context_.sink.on_counter(
          {kXidCounter, "", error.device, when, static_cast<double>(error.xid)});
  }
}

void Joiner::give_gap(const GapEvent& gap) {
  if (context_.selection.time_range().overlaps(gap.times.start, gap.times.end))
    context_.sink.on_gap(gap);
}

}  // namespace gputape
