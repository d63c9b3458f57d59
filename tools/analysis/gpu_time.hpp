#pragma once

#include <array>

#include "tools/analysis/work_class.hpp"

namespace gputape {

// A longer wait for the host is something other than the cost of launching.
constexpr Nanoseconds kLongestLaunchGap = kMillisecond;
// By which the times of GPU work may be off against those of calls.
constexpr Nanoseconds kGpuClockError = 5 * kMicrosecond;

// The length of a union of intervals that come in order of their start.
struct IntervalUnion {
  // Gives the part that is new.
  Timed add(Timed times) {
    const Timed fresh{std::max(times.start, end), std::max(times.end, end)};
    total += fresh.end - fresh.start;
    end = fresh.end;
    return fresh;
  }

  Nanoseconds total = 0;
  Nanoseconds end = 0;
};

enum class IdleCause : uint8_t { Host, ShortGap, OtherStream, Unknown, Queued };

// Where the time of one GPU went, or of several pooled.
class GpuTime {
 public:
  // What the work adds.
  struct Change {
    Timed gap;  // Before it, with nothing running. Often empty.
    // Up to here the gap was spent waiting for the host, and the rest has `cause`.
    Nanoseconds launched = 0;
    IdleCause cause = IdleCause::Unknown;
    // Communication with no compute beside it. Later compute takes it back.
    Nanoseconds exposed = 0;

    [[nodiscard]] Timed wait_for_host() const { return {gap.start, launched}; }
  };
  // `has_waited`: its stream was told to wait for an event.
  Change add(const WorkEvent& work, WorkClass kind, bool has_waited);
  // As add() would divide a gap before the work.
  static Change divide(Timed gap, const WorkEvent& work, bool has_waited);

  [[nodiscard]] bool empty() const { return operations == 0; }
  [[nodiscard]] Nanoseconds idle() const {
    return idle_by[0] + idle_by[1] + idle_by[2] + idle_by[3] + idle_by[4];
  }
  // From the first to the last operation, less the time between windows.
  [[nodiscard]] Nanoseconds span() const { return busy.total + idle(); }
  [[nodiscard]] Nanoseconds exposed_communication() const { return kernels_.total - compute.total; }
  [[nodiscard]] Nanoseconds overlap() const {
    return communication.total - exposed_communication();
  }
  [[nodiscard]] Nanoseconds exposed_copies() const { return busy.total - kernels_.total; }

  uint64_t operations = 0;
  IntervalUnion busy;
  IntervalUnion compute;
  IntervalUnion communication;
  IntervalUnion copies;
  std::array<Nanoseconds, 5> idle_by{};  // By IdleCause.

 private:
  IntervalUnion kernels_;
  int32_t stretch_ = 0;
};

}  // namespace gputape
