#include "collectors/cupti/translator.hpp"

#include <algorithm>

#include "collectors/cupti/layouts.hpp"

namespace gputape::cupti {
namespace {

constexpr uint32_t kCudaErrorNotReady = 600;

// By number, since the headers of CUDA 12 lack the later ones.
const char* overhead_name(uint32_t kind) {
  constexpr std::array<const char*, 9> kByUpperHalf = {"Unknown",
                                                       "Buffer Flush",
                                                       "Instrumentation",
                                                       "Resource",
                                                       "Runtime Triggered Module Loading",
                                                       "Lazy Function Loading",
                                                       "Command Buffer Full",
                                                       "Activity Buffer Request",
                                                       "UVM Activity Init"};
  if (kind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER) return "Driver Compiler";
  const bool known = (kind & 0xffff) == 0 && kind >> 16 < kByUpperHalf.size();
  return known ? kByUpperHalf[kind >> 16] : "Unrecognized";
}

template <class Record>
void fill_work(GpuWork& work, const Record& record) {
  static_cast<Timed&>(work) = times_of(record);
  work.device = record.deviceId;
  work.context = record.contextId;
  work.stream = record.streamId;
  work.correlation = record.correlationId;
  work.graph = record.graphId;
  work.graph_node = record.graphNodeId;
  work.channel = record.channelID;
  work.channel_type = field_at<uint32_t>(record, offsetof(Record, channelType));
  work.origin = {};
}

Copy copy_from(const auto& record) {
  Copy copy;
  fill_work(copy, record);
  copy.bytes = record.bytes;
  copy.direction = static_cast<CopyDirection>(record.copyKind);
  copy.source = static_cast<MemoryKind>(record.srcKind);
  copy.destination = static_cast<MemoryKind>(record.dstKind);
  return copy;
}

struct LossTally {
  void add(const Timed& record) {
    ++count;
    if (!record.has_times()) return;
    span.start = span.start == 0 ? record.start : std::min(span.start, record.start);
    span.end = std::max(span.end, record.end);
  }

  uint64_t count = 0;
  Timed span;
};

}  // namespace

// One walk over one buffer.
template <class Sink>
class Translator::Pass {
 public:
  Pass(Translator& translator, Buffer& buffer, Sink& sink)
      : translator_(translator), buffer_(buffer), sink_(sink) {}

  void run() {
    // The buffer was filled on another core.
    constexpr size_t kBytesAhead = 1024;
    for (const uint32_t offset : buffer_.record_offsets) {
      const uint8_t* const ahead =
          buffer_.bytes.get() + std::min(offset + kBytesAhead, buffer_.used);
      __builtin_prefetch(ahead);
      add(record_at(buffer_.bytes.get(), offset));
    }
    add_event_records();
  }

 private:
  void add(const CUpti_Activity& record) {
    switch (record.kind) {
      case CUPTI_ACTIVITY_KIND_RUNTIME:
        return add_call(as<CallRecord>(record), CallLayer::Runtime);
      case CUPTI_ACTIVITY_KIND_DRIVER:
      case CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API:
        return add_call(as<CallRecord>(record), CallLayer::Driver);
      case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return add_kernel(record);
      case CUPTI_ACTIVITY_KIND_MEMCPY:
        return add_work(copy_from(as<CopyRecord>(record)));
      case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return add_peer_copy(as<PeerCopyRecord>(record));
      case CUPTI_ACTIVITY_KIND_MEMSET:
        return add_memset(as<MemsetRecord>(record));
      case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
        return add_sync(record);
      case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
        return events_.push_back(&as<CudaEventRecord>(record));
      case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return add_overhead(as<OverheadRecord>(record));
      case CUPTI_ACTIVITY_KIND_MEMORY2:
        return add_allocation(as<MemoryRecord>(record));
      default:
        return;  // A kind that something else has enabled.
    }
  }

  void add_work(auto&& work) {
    if (buffer_.is_after_window && !work.has_times()) return;
    if (work.graph_node != 0)
      work.origin = translator_.node_origins_.of_node(work.graph_node, work.correlation);
    sink_.add(work);
  }

  void add_call(const CallRecord& record, CallLayer layer) {
    Call& call = call_;
    static_cast<Timed&>(call) = times_of(record);
    call.callback_id = 0;
    call.origin = {};
    if (record.kind == CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API) {
      call.name = "cuLaunchInternal";
    } else {
      const KnownCall& known = translator_.calls_.find(layer, record.cbid);
      // CUPTI before 12.5 gives all calls or none.
      if (known.role == CallRole::Other && !translator_.trace_.has(Traced::ApiAll)) return;
      if (known.role == CallRole::RecordsEvent)
        event_calls_.emplace_back(record.correlationId, call.start);
      call.name = Text(known.name, &known.memo);
      call.callback_id = record.cbid;
      if (known.role != CallRole::Other)
        call.origin = translator_.call_origins_.of_call(record.correlationId);
    }
    call.layer = layer;
    call.thread = record.threadId;
    call.result = record.returnValue;
    call.correlation = record.correlationId;
    if (call.has_times()) first_call_ = std::min(first_call_, call.start);
    sink_.add(call);
  }

  void add_kernel(const CUpti_Activity& activity) {
    const auto& record = as<KernelRecord>(activity);
    Buffer::Name& name =
        buffer_.kernel_names[field_at<uint64_t>(activity, offsetof(KernelRecord, name))];
    const auto dim3 = [](int32_t x, int32_t y, int32_t z) {
      return Dim3{static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
    };
    Kernel& kernel = kernel_;
    fill_work(kernel, record);
    kernel.name = Text({buffer_.name_bytes.data() + name.offset, name.size}, &name.memo);
    kernel.grid = dim3(record.gridX, record.gridY, record.gridZ);
    kernel.block = dim3(record.blockX, record.blockY, record.blockZ);
    kernel.registers = record.registersPerThread;
    kernel.static_shared = record.staticSharedMemory;
    kernel.dynamic_shared = record.dynamicSharedMemory;
    add_work(kernel);
  }

  void add_peer_copy(const PeerCopyRecord& record) {
    Copy copy = copy_from(record);
    copy.between_peers = true;
    copy.source_device = record.srcDeviceId;
    copy.source_context = record.srcContextId;
    copy.destination_device = record.dstDeviceId;
    copy.destination_context = record.dstContextId;
    add_work(copy);
  }

  void add_memset(const MemsetRecord& record) {
    Memset memset;
    fill_work(memset, record);
    memset.bytes = record.bytes;
    memset.memory = static_cast<MemoryKind>(record.memoryKind);
    add_work(memset);
  }

  void add_sync(const CUpti_Activity& activity) {
    // Only a query can come back "not ready".
    if (translator_.version_ >= kCupti12Dot8 && !translator_.trace_.has(Traced::ApiAll) &&
        field_at<uint32_t>(activity, kSyncResultOffset) == kCudaErrorNotReady) {
      return;
    }
    const auto& record = as<SyncRecord>(activity);
    const auto kind = static_cast<SyncKind>(field_at<uint32_t>(record, offsetof(SyncRecord, type)));
    sink_.add(Sync{times_of(record), kind, record.contextId, record.streamId, record.cudaEventId,
                   record.correlationId});
  }

  void add_overhead(const OverheadRecord& record) {
    const auto kind = field_at<uint32_t>(record, offsetof(OverheadRecord, overheadKind));
    sink_.add(Overhead{times_of(record), overhead_name(kind)});
  }

  void add_allocation(const MemoryRecord& record) {
    const auto memory =
        static_cast<MemoryKind>(field_at<uint32_t>(record, offsetof(MemoryRecord, memoryKind)));
    if (memory == MemoryKind::Pageable || memory == MemoryKind::Pinned) return;
    const bool freed = field_at<uint32_t>(record, offsetof(MemoryRecord, memoryOperationType)) ==
                       CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    const auto bytes = static_cast<int64_t>(freed ? 0 - record.bytes : record.bytes);
    const Nanoseconds time = checked_time(record.timestamp);
    sink_.add(Allocation{{time, time},
                         record.deviceId,
                         bytes,
                         translator_.change_memory_in_use(record.deviceId, bytes)});
  }

  // Each takes the time of its call, or failing that of a call about as old or older.
  void add_event_records() {
    if (first_call_ != segment::kMaxTime) translator_.latest_call_ = first_call_;
    std::ranges::sort(event_calls_);
    for (const CudaEventRecord* record : events_) {
      const uint32_t correlation = record->correlationId;
      const auto call = std::ranges::lower_bound(event_calls_, correlation, {}, &TimeOfCall::first);
      const bool found = call != event_calls_.end() && call->first == correlation;
      const Nanoseconds time = found ? call->second : translator_.latest_call_.load();
      sink_.add(EventRecord{
          {time, time}, record->contextId, record->streamId, record->eventId, correlation});
    }
  }

  using TimeOfCall = std::pair<uint32_t, Nanoseconds>;

  Translator& translator_;
  Buffer& buffer_;
  Sink& sink_;
  // These two are reused, since clearing one takes a tenth of the time of encoding it.
  Call call_;
  Kernel kernel_;
  std::vector<const CudaEventRecord*> events_;
  std::vector<TimeOfCall> event_calls_;
  Nanoseconds first_call_ = segment::kMaxTime;
};

void Translator::translate(Buffer& buffer, RecordSink& sink) {
  Pass<RecordSink>(*this, buffer, sink).run();
}

void Translator::count_as_lost(Buffer& buffer, LossCounters& losses) {
  LossTally tally;
  Pass<LossTally>(*this, buffer, tally).run();
  losses.add(LossReason::MemoryLimit, tally.count, tally.span);
}

int64_t Translator::change_memory_in_use(uint32_t device, int64_t bytes) {
  const std::lock_guard lock(memory_mutex_);
  return static_cast<int64_t>(memory_in_use_[device] += static_cast<uint64_t>(bytes));
}

}  // namespace gputape::cupti
