#include "tools/import/kineto/event_importer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "tools/import/kineto/gpu_records.hpp"
#include "tools/import/kineto/header.hpp"

#include "writers/records/step_number.hpp"

namespace gputape::kineto {
namespace {

// Gives no times if the event's own are missing or out of range.
Timed times_of(std::optional<uint64_t> start, std::optional<uint64_t> duration) {
  constexpr uint64_t kLimit = segment::kMaxTime - kTimeShift;
  if (!start || !duration || *start >= kLimit || *duration >= kLimit - *start) return {};
  return {static_cast<Nanoseconds>(*start) + kTimeShift,
          static_cast<Nanoseconds>(*start + *duration) + kTimeShift};
}

// CUPTI leaves both times 0 in a record that it could not time.
void set_cupti_times(Timed& record, const Event& event) {
  if (event.start != 0U || event.duration != 0U) record = times_of(event.start, event.duration);
}

uint64_t take_external_id(Event& event) {
  uint64_t id = 0;
  if (!event.args.take("External id", id)) event.args.take("external id", id);
  return id;
}

// For a record that cannot store args.
void discard_args(Event& event) {
  if (!event.args.rest().empty()) event.args.count_unfit();
}

}  // namespace

EventImporter::EventImporter(Tracks& tracks, Omissions& omissions, BlockSink sink)
    : tracks_(tracks), omissions_(omissions), sink_(std::move(sink)) {}

template <class Record>
void EventImporter::store(const Record& record) {
  if constexpr (kIsActivity<Record>) {
    ++records_;
    if (record.has_times() && (earliest_ == 0 || record.start < earliest_)) {
      earliest_ = record.start;
    }
  }
  encoder_.add(record);
  if (encoder_.full()) seal();
}

// The flag spares readers their search for steps that nothing marks.
void EventImporter::seal() {
  segment::SealedBlock block = encoder_.seal({});
  if (std::exchange(holds_step_, false)) block.header.flags |= segment::kHoldsSteps;
  sink_(std::move(block));
}

void EventImporter::add_gpu_work(Event& event, auto work) {
  tracks_.note_gpu_work(event, work.device);
  // ROCm has no contexts.
  if (work.context != 0) note_context(work.context, work.device);
  set_cupti_times(work, event);
  work.external_id = take_external_id(event);
  event.args.drop({"step"});
  work.args = event.args.rest();
  store(work);
}

void EventImporter::add(Event& event) {
  switch (event.phase) {
    case 'X':
      add_span(event);
      break;
    case 'i':
    case 'I':
      add_instant(event);
      break;
    case 's':
    case 't':
    case 'f':
      add_flow(event);
      break;
    case 'C':
      add_sample(event);
      break;
    case 'M':
      tracks_.note_metadata(event);
      break;
    default:
      omissions_.count_event(event);
  }
  omissions_.count_values(event.args.unfit());
  if (std::max(event.name.size(), event.category.size()) > segment::kMaxTextSize) {
    omissions_.count_values(1);
  }
}

// Names go in the last block, which a reader loads whatever stretch of time it wants.
void EventImporter::finish() {
  for (const auto& [thread, name] : tracks_.thread_names()) store(ThreadName{thread, name});
  if (omissions_.events() != 0) store(Loss{{}, LossReason::NotImported, omissions_.events()});
  if (!encoder_.empty()) seal();
}

// The capitalised categories are those of 2021.
void EventImporter::add_span(Event& event) {
  const std::string_view category = event.category;
  if (category == "cuda_runtime" || category == "Runtime" || category == "xpu_runtime") {
    add_call(event, CallLayer::Runtime);
  } else if (category == "cuda_driver" || category == "xpu_driver") {
    add_call(event, CallLayer::Driver);
  } else if (category == "kernel" || category == "Kernel") {
    add_gpu_work(event, take_kernel(event, knows_devices_));
  } else if (category == "cuda_graph") {
    add_gpu_work(event, WholeGraph{take_kernel(event, knows_devices_)});
  } else if (category == "gpu_memcpy" || category == "Memcpy") {
    add_gpu_work(event, take_copy(event));
  } else if (category == "gpu_memset" || category == "Memset") {
    add_gpu_work(event, take_memset(event));
  } else if (category == "cuda_sync") {
    add_sync(event);
  } else if (category == "cuda_event") {
    add_event_record(event);
  } else if (category == "overhead") {
    add_overhead(event);
  } else if (category != "gpu_user_annotation" && category != "Trace") {
    add_range(event, RangeKind::Nested);
  }
}

void EventImporter::add_instant(Event& event) {
  const bool profiler_marker =
      event.category.empty() &&
      (event.name == "Record Window End" || event.name.starts_with("Iteration Start"));
  if (!profiler_marker) add_range(event, RangeKind::Mark);
}

void EventImporter::add_flow(const Event& event) {
  const std::string_view category = event.category;
  // These follow from correlation IDs and sequence numbers.
  const auto derived = {"ac2g",   "async",           "async_gpu", "async_cpu_to_gpu",
                        "fwdbwd", "forward_backward"};
  if (std::ranges::find(derived, category) == derived.end()) omissions_.count_event(event);
}

// Kineto writes no counters. Of gputape's, only the memory in use cannot be derived again.
void EventImporter::add_sample(Event& event) {
  if (event.name.starts_with("Queue depth (") || event.name.starts_with("Copy bandwidth (")) return;
  const std::optional<uint32_t> device = tracks_.device_of(event);
  const int64_t in_use = parse_signed(event.args.take("bytes")).value_or(-1);
  if (event.name != "Device memory in use" || !device || in_use < 0) {
    return omissions_.count_event(event);
  }
  tracks_.note_gpu_work(event, *device);
  const int64_t before = std::exchange(memory_in_use_[*device], in_use);
  store(Allocation{times_of(event.start, 0), *device, in_use - before, in_use});
}

void EventImporter::add_call(Event& event, CallLayer layer) {
  tracks_.note_call(event);
  Call call;
  set_cupti_times(call, event);
  call.name = event.name;
  call.layer = layer;
  call.thread = tracks_.thread_of(event).id;
  event.args.take("cbid", call.callback_id);
  call.correlation = take_correlation(event);
  call.external_id = take_external_id(event);
  call.args = event.args.rest();
  store(call);
}

void EventImporter::add_sync(Event& event) {
  Sync sync = take_sync(event);
  set_cupti_times(sync, event);
  sync.external_id = take_external_id(event);
  const uint32_t device = take_device(event);
  note_context(sync.context, device);
  if (device_of_context_[sync.context] != device) event.args.count_unfit();
  const std::optional<EventRecord> awaited = take_awaited_record(event, sync);
  if (awaited && sync.has_times()) store(*awaited);
  discard_args(event);
  store(sync);
}

void EventImporter::add_event_record(Event& event) {
  EventRecord record = take_event_record(event);
  set_cupti_times(record, event);
  record.end = record.start;
  note_context(record.context, take_device(event));
  take_external_id(event);
  discard_args(event);
  store(record);
}

void EventImporter::add_overhead(Event& event) {
  Overhead overhead;
  set_cupti_times(overhead, event);
  overhead.name = event.name;
  discard_args(event);
  store(overhead);
}

void EventImporter::add_range(Event& event, RangeKind kind) {
  Range range;
  static_cast<Timed&>(range) = times_of(event.start, kind == RangeKind::Mark ? 0 : event.duration);
  range.name = event.name;
  range.category = event.category == "Operator" ? Text(kOperatorCategory) : Text(event.category);
  if (range.category == kOperatorCategory) {
    tracks_.note_operator(event);
  } else {
    tracks_.note_other(event);
  }
  const Tracks::Thread thread = tracks_.thread_of(event);
  range.thread = thread.id;
  range.kind = thread.is_for_ranges && kind == RangeKind::Nested ? RangeKind::StartEnd : kind;
  range.external_id = take_external_id(event);
  if (uint64_t sequence = 0; event.args.take("Sequence number", sequence)) {
    range.sequence = sequence + 1;
    event.args.take("Fwd thread id", range.autograd_thread);
    range.is_backward = range.autograd_thread != 0;
  }
  event.args.drop({"Ev Idx"});
  range.args = event.args.rest();
  holds_step_ = holds_step_ || (kind != RangeKind::Mark && range.has_times() && step_number(range));
  store(range);
}

void EventImporter::note_context(uint32_t context, uint32_t device) {
  device_of_context_.try_emplace(context, device);
  if (device_of_context_.size() > Tracks::kMaxEntries) {
    throw BadInput(fmt::format("has more than {} contexts, which is more than can be imported",
                               Tracks::kMaxEntries));
  }
}

}  // namespace gputape::kineto
