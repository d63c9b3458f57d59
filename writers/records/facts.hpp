#pragma once

// The records about a whole process. They go in blocks of their own, each of which holds all facts
// known so far.

#include "writers/records/columns.hpp"
#include "writers/records/timed.hpp"

namespace gputape {

constexpr int64_t kNoRank = -1;

struct Process {
  static constexpr uint32_t kKind = 32;
  static constexpr std::string_view kName = "process";
  Text host;
  Text command;
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  Text pid_space;               // Boot and pid namespace: where the pid means this process.
  uint64_t start_ticks = 0;     // The kernel's start time of the pid; exec keeps it.
  Nanoseconds started = 0;      // When the recording began, on the recording clock.
  Nanoseconds wall_offset = 0;  // Added to the recording clock, gives Unix time.
  int64_t rank = kNoRank;
  uint32_t world_size = 0;  // 0 where it is unknown.
  Text job;
  Text traced;  // The names that --trace came to, separated by commas.
  Text writer_version;
  uint32_t cupti_version = 0;
  uint32_t driver_version = 0;
  uint32_t runtime_version = 0;
  Text imported_from;     // Empty for a recorded process.
  Text trace_args;        // Further top-level keys of an imported trace, as a JSON object.
  bool windowed = false;  // Only what began in a Window counts; the rest is warm-up and run-out.
  bool is_go = false;     // Its runtime ends the process by a bare system call.
  bool is_light = false;  // Operators and stacks were observed only in some steps.

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "host"}, self.host);
    field.shared({5, "command"}, self.command);
    field.shared({6, "pid"}, self.pid);
    field.shared({7, "parent_pid"}, self.parent_pid);
    field.shared({8, "pid_space"}, self.pid_space);
    field.shared({9, "start_ticks"}, self.start_ticks);
    field.shared({10, "started"}, self.started);
    field.shared({11, "wall_offset"}, self.wall_offset);
    field.shared({12, "rank"}, self.rank);
    field.shared({13, "job"}, self.job);
    field.shared({14, "traced"}, self.traced);
    field.shared({15, "writer_version"}, self.writer_version);
    field.shared({16, "cupti_version"}, self.cupti_version);
    field.shared({17, "driver_version"}, self.driver_version);
    field.shared({18, "runtime_version"}, self.runtime_version);
    field.shared({19, "imported_from"}, self.imported_from);
    field.shared({20, "trace_args"}, self.trace_args);
    field.shared({21, "windowed"}, self.windowed);
    field.shared({22, "world_size"}, self.world_size);
    field.shared({23, "is_go"}, self.is_go);
    field.shared({24, "is_light"}, self.is_light);
  }
};

struct Device {
  static constexpr uint32_t kKind = 33;
  static constexpr std::string_view kName = "device";
  uint32_t id = 0;
  Text name;
  uint64_t memory = 0;
  uint32_t compute_major = 0;
  uint32_t compute_minor = 0;
  uint32_t multiprocessors = 0;
  uint32_t warp_size = 0;
  uint32_t threads_per_block = 0;
  uint32_t threads_per_multiprocessor = 0;
  uint32_t registers_per_block = 0;
  uint32_t registers_per_multiprocessor = 0;
  uint32_t shared_per_block = 0;
  uint32_t shared_per_block_opt_in = 0;
  uint32_t shared_per_multiprocessor = 0;
  Text uuid;  // 16 bytes, or empty.

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "id"}, self.id);
    field.shared({5, "name"}, self.name);
    field.shared({6, "memory"}, self.memory);
    field.shared({7, "compute_major"}, self.compute_major);
    field.shared({8, "compute_minor"}, self.compute_minor);
    field.shared({9, "multiprocessors"}, self.multiprocessors);
    field.shared({10, "warp_size"}, self.warp_size);
    field.shared({11, "threads_per_block"}, self.threads_per_block);
    field.shared({12, "threads_per_multiprocessor"}, self.threads_per_multiprocessor);
    field.shared({13, "registers_per_block"}, self.registers_per_block);
    field.shared({14, "registers_per_multiprocessor"}, self.registers_per_multiprocessor);
    field.shared({15, "shared_per_block"}, self.shared_per_block);
    field.shared({16, "shared_per_block_opt_in"}, self.shared_per_block_opt_in);
    field.shared({17, "shared_per_multiprocessor"}, self.shared_per_multiprocessor);
    field.shared({18, "uuid"}, self.uuid);
  }
};

struct Context {
  static constexpr uint32_t kKind = 34;
  static constexpr std::string_view kName = "device_context";
  uint32_t id = 0;
  uint32_t device = 0;

  static constexpr void fields(auto& self, auto& field) {
    field.delta({4, "id"}, self.id);
    field.shared({5, "device"}, self.device);
  }
};

// What a notice is about, for programs that must not depend on its wording.
enum class Topic : uint8_t {
  Other = 0,
  GpuWork = 1,
  Operators = 2,
  PythonStacks = 3,
  NativeStacks = 4,
  Samples = 5,
  Telemetry = 6,
  Counters = 7,
};

// Something that the recorder told the user.
struct Notice {
  static constexpr uint32_t kKind = 35;
  static constexpr std::string_view kName = "notice";
  Text message;
  bool cuts_short = false;  // From then on, part of what was asked for is not recorded.
  Topic topic = Topic::Other;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "message"}, self.message);
    field.shared({5, "cuts_short"}, self.cuts_short);
    field.shared({6, "topic"}, self.topic);
  }
};

enum class EndKind : uint8_t {
  Exit = 0,      // The process called exit() with the status.
  Stopped = 1,   // The recording stopped and the process went on; a Notice says why.
  Imported = 2,  // The whole trace was read.
};

// Present once the recorder has written all that it had.
struct End {
  static constexpr uint32_t kKind = 36;
  static constexpr std::string_view kName = "end";
  EndKind kind = EndKind::Exit;
  uint32_t status = 0;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "kind"}, self.kind);
    field.shared({5, "status"}, self.status);
  }
};

// A stretch that was asked for. A block of facts holds only the latest, so readers gather them.
struct Window {
  static constexpr uint32_t kKind = 37;
  static constexpr std::string_view kName = "window";
  uint64_t number = 0;
  Nanoseconds opened = 0;
  Nanoseconds closed = 0;  // 0 while it is open.
  Text capture;            // The id of the request, if it came from outside.
  Text traced;

  static constexpr void fields(auto& self, auto& field) {
    field.delta({4, "number"}, self.number);
    field.delta({5, "opened"}, self.opened);
    field.delta({6, "closed"}, self.closed);
    field.plain({7, "capture"}, self.capture);
    field.shared({8, "traced"}, self.traced);
  }
};

// The latest time for which no GPU work finished within --hang-timeout.
struct Stall {
  static constexpr uint32_t kKind = 38;
  static constexpr std::string_view kName = "stall";
  Nanoseconds since = 0;
  Nanoseconds noticed = 0;
  bool is_over = false;
  bool is_exact = false;  // Otherwise its PendingWork includes finished work that CUPTI held back.
  uint64_t unlisted = 0;  // PendingWork for which there was no room.

  static constexpr void fields(auto& self, auto& field) {
    field.plain({4, "since"}, self.since);
    field.plain({5, "noticed"}, self.noticed);
    field.plain({6, "is_over"}, self.is_over);
    field.plain({7, "is_exact"}, self.is_exact);
    field.plain({8, "unlisted"}, self.unlisted);
  }
};

// Launched and not finished during the Stall. In the order of their launches.
struct PendingWork {
  static constexpr uint32_t kKind = 39;
  static constexpr std::string_view kName = "pending_work";
  Text name;  // Of the kernel, or else of the call.
  Nanoseconds launched = 0;
  uint32_t correlation = 0;
  uint32_t context = 0;
  uint32_t stream = kNoId;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "name"}, self.name);
    field.delta({5, "launched"}, self.launched);
    field.delta({6, "correlation"}, self.correlation);
    field.shared({7, "context"}, self.context);
    field.shared({8, "stream"}, self.stream);
  }
};

// A CUDA call that had not returned during the Stall.
struct BlockedCall {
  static constexpr uint32_t kKind = 40;
  static constexpr std::string_view kName = "blocked_call";
  Text name;
  Nanoseconds since = 0;
  uint32_t thread = 0;

  static constexpr void fields(auto& self, auto& field) {
    field.shared({4, "name"}, self.name);
    field.plain({5, "since"}, self.since);
    field.plain({6, "thread"}, self.thread);
  }
};

}  // namespace gputape
