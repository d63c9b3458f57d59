#pragma once

// The records of what a process did, which go in blocks of data.

#include "writers/records/columns.hpp"
#include "writers/records/timed.hpp"

namespace gputape {

enum class FrameKind : uint8_t {
  Python = 0,    // A function, its file and a line.
  Module = 1,    // The whole path of an nn.Module, as its name.
  Native = 2,    // A binary's build id in hex, its file, and a return address as linked.
  Range = 3,     // An NVTX or record_function range.
  Operator = 4,  // A PyTorch operator.
};

// Means the same frame throughout a process. 0 is none.
using FrameId = uint32_t;

// One level of a stack. A block has every frame that its records refer to.
struct Frame {
  static constexpr uint32_t kKind = 14;
  static constexpr std::string_view kName = "frame";
  FrameId id = 0;
  FrameId outer = 0;  // Less than `id`.
  FrameKind kind = FrameKind::Python;
  Text name;
  Text file;
  uint64_t line = 0;

  static constexpr void fields(auto& self, auto& field) {
    field.delta({4, "id"}, self.id);
    field.delta({5, "outer"}, self.outer);
    field.shared({6, "kind"}, self.kind);
    field.plain({7, "name"}, self.name);
    field.plain({8, "file"}, self.file);
    field.plain({9, "line"}, self.line);
  }
};

// Who made a call, ran an operator or captured a graph node. Each is the innermost of its frames.
struct Origin {
  FrameId python = 0;
  FrameId module = 0;
  FrameId native = 0;
  FrameId scope = 0;  // Only of a graph node: the ranges and operators around its capture.

  bool operator==(const Origin&) const = default;
};

enum class CallLayer : uint8_t { Runtime = 0, Driver = 1 };

// One call of the CUDA runtime or driver.
struct Call : Timed {
  static constexpr uint32_t kKind = 1;
  static constexpr std::string_view kName = "api";
  Text name;
  CallLayer layer = CallLayer::Runtime;
  uint32_t callback_id = 0;
  uint32_t thread = 0;
  uint32_t result = 0;
  uint32_t correlation = 0;
  uint64_t external_id = 0;
  Text args;  // Further arguments, as a JSON object. Likewise below.
  Origin origin;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "name"}, self.name);
    field.shared({5, "layer"}, self.layer);
    field.shared({6, "callback_id"}, self.callback_id);
    field.lane({7, "thread"}, self.thread);
    field.shared({8, "result"}, self.result);
    field.delta({9, "correlation"}, self.correlation);
    field.delta({10, "external_id"}, self.external_id);
    field.shared({11, "args"}, self.args);
    field.shared({12, "python_frame"}, self.origin.python);
    field.shared({13, "module_frame"}, self.origin.module);
    field.shared({14, "native_frame"}, self.origin.native);
  }
};

struct GpuWork : Timed {
  uint32_t device = 0;
  uint32_t context = 0;
  uint32_t stream = 0;
  uint32_t correlation = 0;
  uint64_t external_id = 0;
  uint32_t graph = 0;
  uint64_t graph_node = 0;
  uint32_t channel = 0;
  uint32_t channel_type = 0;
  Text name;  // Of a copy or memset: set only where its other fields cannot spell it.
  Text args;
  Origin origin;  // Of a graph node. Other work has that of its call.

  static constexpr void fields(auto& self, auto& field) {
    field.lane({4, "device"}, self.device);
    field.shared({5, "context"}, self.context);
    field.lane({6, "stream"}, self.stream);
    field.delta({7, "correlation"}, self.correlation);
    field.delta({8, "external_id"}, self.external_id);
    field.shared({9, "graph"}, self.graph);
    field.delta({10, "graph_node"}, self.graph_node);
    field.shared({11, "channel"}, self.channel);
    field.shared({12, "channel_type"}, self.channel_type);
    field.shared({13, "name"}, self.name);
    field.shared({14, "args"}, self.args);
    field.shared({15, "python_frame"}, self.origin.python);
    field.shared({16, "module_frame"}, self.origin.module);
    field.shared({17, "native_frame"}, self.origin.native);
    field.shared({18, "scope_frame"}, self.origin.scope);
  }
};

struct Dim3 {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t z = 0;
};

struct Kernel : GpuWork {
  static constexpr uint32_t kKind = 2;
  static constexpr std::string_view kName = "kernel";
  Dim3 grid;
  Dim3 block;
  uint32_t registers = 0;
  uint32_t static_shared = 0;
  uint32_t dynamic_shared = 0;

  static constexpr void fields(auto& self, auto& field) {
    GpuWork::fields(self, field);
    field.shared({20, "grid_x"}, self.grid.x);
    field.shared({21, "grid_y"}, self.grid.y);
    field.shared({22, "grid_z"}, self.grid.z);
    field.shared({23, "block_x"}, self.block.x);
    field.shared({24, "block_y"}, self.block.y);
    field.shared({25, "block_z"}, self.block.z);
    field.shared({26, "registers"}, self.registers);
    field.shared({27, "static_shared"}, self.static_shared);
    field.shared({28, "dynamic_shared"}, self.dynamic_shared);
  }
};

// One replay of a CUDA graph that was traced whole, as Nsight Systems does by default. Its kernels
// have no records.
struct WholeGraph : Kernel {
  static constexpr uint32_t kKind = 17;
  static constexpr std::string_view kName = "graph";
};

// These enumerations have CUPTI's values.
enum class CopyDirection : uint8_t {
  Unknown,
  HtoD,
  DtoH,
  HtoA,
  AtoH,
  AtoA,
  AtoD,
  DtoA,
  DtoD,
  HtoH,
  PtoP
};
enum class MemoryKind : uint8_t {
  Unknown,
  Pageable,
  Pinned,
  Device,
  Array,
  Managed,
  DeviceStatic,
  ManagedStatic
};
enum class SyncKind : uint8_t { Unknown, Event, StreamWaitEvent, Stream, Context };

struct Copy : GpuWork {
  static constexpr uint32_t kKind = 3;
  static constexpr std::string_view kName = "memcpy";
  uint64_t bytes = 0;
  CopyDirection direction = CopyDirection::Unknown;
  MemoryKind source = MemoryKind::Unknown;
  MemoryKind destination = MemoryKind::Unknown;
  bool between_peers = false;  // If so, the next four fields are set.
  uint32_t source_device = 0;
  uint32_t source_context = 0;
  uint32_t destination_device = 0;
  uint32_t destination_context = 0;

  static constexpr void fields(auto& self, auto& field) {
    GpuWork::fields(self, field);
    field.shared({20, "bytes"}, self.bytes);
    field.shared({21, "direction"}, self.direction);
    field.shared({22, "source"}, self.source);
    field.shared({23, "destination"}, self.destination);
    field.shared({24, "between_peers"}, self.between_peers);
    field.shared({25, "source_device"}, self.source_device);
    field.shared({26, "source_context"}, self.source_context);
    field.shared({27, "destination_device"}, self.destination_device);
    field.shared({28, "destination_context"}, self.destination_context);
  }
};

struct Memset : GpuWork {
  static constexpr uint32_t kKind = 4;
  static constexpr std::string_view kName = "memset";
  uint64_t bytes = 0;
  MemoryKind memory = MemoryKind::Unknown;

  static constexpr void fields(auto& self, auto& field) {
    GpuWork::fields(self, field);
    field.shared({20, "bytes"}, self.bytes);
    field.shared({21, "memory"}, self.memory);
  }
};

// A wait of the host or of a stream. Its device is that of its Context.
struct Sync : Timed {
  static constexpr uint32_t kKind = 5;
  static constexpr std::string_view kName = "sync";
  SyncKind kind = SyncKind::Unknown;
  uint32_t context = 0;
  uint32_t stream = kNoId;
  uint32_t event = kNoId;
  uint32_t correlation = 0;
  uint64_t external_id = 0;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "kind"}, self.kind);
    field.shared({5, "context"}, self.context);
    field.shared({6, "stream"}, self.stream);
    field.delta({7, "event"}, self.event);
    field.delta({8, "correlation"}, self.correlation);
    field.delta({9, "external_id"}, self.external_id);
  }
};

// An event was recorded on a stream. CUPTI gives no time for that, so start and end are both an
// estimate, good only for putting the record ahead of the waits that refer to it.
struct EventRecord : Timed {
  static constexpr uint32_t kKind = 6;
  static constexpr std::string_view kName = "event";
  uint32_t context = 0;
  uint32_t stream = 0;
  uint32_t event = 0;
  uint32_t correlation = 0;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "context"}, self.context);
    field.shared({5, "stream"}, self.stream);
    field.delta({6, "event"}, self.event);
    field.delta({7, "correlation"}, self.correlation);
  }
};

// Time that CUPTI or the driver spent on its own work.
struct Overhead : Timed {
  static constexpr uint32_t kKind = 7;
  static constexpr std::string_view kName = "overhead";
  Text name;

  static constexpr void fields(auto& self, auto& field) { field.shared({4, "name"}, self.name); }
};

enum class RangeKind : uint8_t {
  Nested = 0,         // Pushed and popped.
  AcrossThreads = 1,  // Started, and ended by another thread or not at all.
  Mark = 2,           // An instant.
  StartEnd = 3,       // Started and ended by one thread. It may overlap others.
  Step = 4,           // Its domain is its label, and its thread the one that marked it.
};

constexpr const char* kAnnotationCategory = "user_annotation";
constexpr const char* kOperatorCategory = "cpu_op";
constexpr const char* kGcCategory = "python_gc";
constexpr const char* kCompileCategory = "compile";
constexpr const char* kInstantCategory = "cpu_instant_event";
constexpr const char* kOutOfMemoryName = "[OutOfMemory]";
constexpr std::string_view kStepPrefix = "ProfilerStep#";  // The step's number follows.

// A named stretch of a host thread: an NVTX range or mark, an operator, an annotation or a step.
struct Range : Timed {
  static constexpr uint32_t kKind = 8;
  static constexpr std::string_view kName = "range";
  Text name;
  Text category;  // Kineto's "cat".
  Text domain;
  RangeKind kind = RangeKind::Nested;
  bool unfinished = false;  // Its end is the last time at which it was known to be open.
  uint32_t thread = 0;
  uint64_t external_id = 0;
  Text args;
  Origin origin;
  // A backward operator has both of these in common with its forward operator.
  uint64_t sequence = 0;         // Autograd's number plus one, or 0.
  uint64_t autograd_thread = 0;  // 0 where it is unknown.
  bool is_backward = false;
  // Of a backward operator on one of autograd's own threads: the thread that waits in backward().
  uint32_t calling_thread = 0;  // 0 where it is unknown.
  uint64_t step = 0;  // Of a step: its number plus one. Imports and 0.1.0 have only its name.

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "name"}, self.name);
    field.shared({5, "category"}, self.category);
    field.shared({6, "domain"}, self.domain);
    field.shared({7, "kind"}, self.kind);
    field.shared({8, "unfinished"}, self.unfinished);
    field.lane({9, "thread"}, self.thread);
    field.delta({10, "external_id"}, self.external_id);
    field.plain({11, "args"}, self.args);
    field.shared({12, "python_frame"}, self.origin.python);
    field.shared({13, "module_frame"}, self.origin.module);
    field.plain({14, "sequence"}, self.sequence);
    field.shared({15, "autograd_thread"}, self.autograd_thread);
    field.shared({16, "is_backward"}, self.is_backward);
    field.shared({17, "calling_thread"}, self.calling_thread);
    field.shared({18, "step"}, self.step);
  }
};

// A range that was still open when its block was sealed. It counts only in the last block that a
// reader has, since a later block repeats it or holds the finished range.
struct OpenRange : Range {
  static constexpr uint32_t kKind = 9;
  static constexpr std::string_view kName = "open_range";
};

// A step between the windows of --every, during all of which the sources were off.
struct UntracedStep : Timed {
  static constexpr uint32_t kKind = 18;
  static constexpr std::string_view kName = "untraced_step";
  uint64_t number = 0;
  Text label;

  static constexpr void fields(auto& self, auto& field) {
    field.delta({4, "number"}, self.number);
    field.shared({5, "label"}, self.label);
  }
};

// Device memory was allocated or, with negative bytes, freed.
struct Allocation : Timed {
  static constexpr uint32_t kKind = 10;
  static constexpr std::string_view kName = "alloc";
  uint32_t device = 0;
  int64_t bytes = 0;
  int64_t in_use = 0;  // The device's total afterwards, for readers that start mid-run.

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "device"}, self.device);
    field.plain({5, "bytes"}, self.bytes);
    field.delta({6, "in_use"}, self.in_use);
  }
};

struct ContextChange : Timed {
  static constexpr uint32_t kKind = 11;
  static constexpr std::string_view kName = "context";
  uint32_t context = 0;
  uint32_t thread = 0;
  bool created = false;  // Otherwise destroyed.

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "context"}, self.context);
    field.shared({5, "thread"}, self.thread);
    field.shared({6, "created"}, self.created);
  }
};

// The counters of PyTorch's caching allocator, at the end of each step in which they changed.
constexpr const char* kAllocatedCounter = "Allocated memory";
constexpr const char* kReservedCounter = "Reserved memory";
constexpr const char* kPeakCounter = "Peak allocated memory";

// A value that holds from this moment until the next sample of its name and device. One with a
// duration was measured over that time.
struct CounterSample : Timed {
  static constexpr uint32_t kKind = 15;
  static constexpr std::string_view kName = "counter";
  Text name;
  Text unit;
  uint32_t device = kNoId;  // kNoId for a counter of the process itself.
  double value = 0;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "name"}, self.name);
    field.shared({5, "unit"}, self.unit);
    field.lane({6, "device"}, self.device);
    field.plain({7, "value"}, self.value);
  }
};

enum class ThreadState : uint8_t {
  Unknown = 0,
  Running = 1,
  Runnable = 2,  // It waits for a processor.
  Sleeping = 3,
  InIo = 4,
  WaitingForGil = 5,
};

// Where a thread was seen to be. The sample stands for the time from its start to its end.
struct StackSample : Timed {
  static constexpr uint32_t kKind = 16;
  static constexpr std::string_view kName = "stack_sample";

  uint32_t thread = 0;
  // "train.py(12): main", innermost first, with semicolons between the frames. They are not in the
  // frame table, which a long compile would fill.
  Text stack;
  ThreadState state = ThreadState::Unknown;
  uint32_t gil_holder = 0;  // The thread that it waits for, or 0.
  Text gil_holders_stack;
  uint64_t waited = 0;  // Of a Runnable one: for how long of that time, by the kernel's count.
  // Operators were running meanwhile, or were not observed, so much else may have happened in its
  // time.
  bool is_sparse = false;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "thread"}, self.thread);
    field.shared({5, "stack"}, self.stack);
    field.shared({6, "state"}, self.state);
    field.shared({7, "gil_holder"}, self.gil_holder);
    field.shared({8, "gil_holders_stack"}, self.gil_holders_stack);
    field.plain({9, "waited"}, self.waited);
    field.shared({10, "is_sparse"}, self.is_sparse);
  }
};

enum class LossReason : uint8_t {
  MemoryLimit = 0,        // The writer or the disk fell behind.
  DroppedByCupti = 1,     // CUPTI had no buffer.
  UnreadableBuffer = 2,   // Counts buffers: CUPTI's iterator stopped early.
  UnreturnedBuffer = 3,   // Counts buffers: CUPTI still had them at the end.
  RangeEndNoStart = 4,    // A pop with no push. Nothing is missing.
  TooManyOpenRanges = 5,  // Closed early, or not listed as open.
  NotImported = 6,        // Events of a Kineto trace that have no record.
  NameNotKept = 7,        // Counts NVTX strings, stacks, origins and shapes that had no room.
  DeletedBeforeHook = 8,  // Counts segments that went before --on-segment had dealt with them.
  CounterOverflow = 9,    // Counts the times that the GPU's buffer of hardware counters was full.
  CounterMistimed = 10,   // Counts samples of hardware counters whose times could not be true.
};

constexpr size_t kLossReasonCount = 11;

// Records that are not in the recording. Start and end bound them where that is known.
struct Loss : Timed {
  static constexpr uint32_t kKind = 12;
  static constexpr std::string_view kName = "loss";
  LossReason reason = LossReason::MemoryLimit;
  uint64_t count = 0;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "reason"}, self.reason);
    field.plain({5, "count"}, self.count);
  }
};

struct ThreadName {
  static constexpr uint32_t kKind = 13;
  static constexpr std::string_view kName = "thread_name";
  uint32_t thread = 0;
  Text name;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "thread"}, self.thread);
    field.shared({5, "name"}, self.name);
  }
};

}  // namespace gputape
