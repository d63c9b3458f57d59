#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>
#include "collectors/core/source.hpp"
#include "common/capture.hpp"

namespace gputape {

// Decides when to record. Sources run a little before and after each window, and readers trim to
// the window's times. It calls nothing and reads no clock: each change is told the time.
class Schedule {
 public:
  struct Options {
    TraceSet trace;
    bool starts_closed = false;
    int64_t manual_duration = 0;  // Of a window from start(). 0 has no end.
    Nanoseconds started = 0;      // The recording.
    Nanoseconds wall_offset = 0;  // Added to the time, gives Unix time.
    bool is_light = false;
  };
  // A window that has opened or closed.
  struct Edge {
    uint64_t number;
    Timed times;  // The end is 0 while it is open.
    std::string capture;
    TraceSet trace;
  };
  struct Done {
    Capture capture;
    bool has_opened = false;
    bool is_whole = false;  // It ran to its planned end.
  };
  enum class Answer : uint8_t { Accepted, Busy, Missed };

  explicit Schedule(const Options& options) : options_(options) {}

  // The window that the settings describe.
  void begin(Capture plan, Nanoseconds now);
  // By gputape.h, cudaProfilerStart or `ctl start`. Stopping also ends a capture.
  void start(Nanoseconds now);
  void stop(Nanoseconds now);
  Answer request(Capture capture, uint64_t next_step, Nanoseconds now);
  void cancel(const std::string& id, Nanoseconds now);
  // As StepListener has them.
  void on_step_began(uint64_t step, Nanoseconds time);
  void on_step_ended(uint64_t step, Nanoseconds time, Nanoseconds now);
  // Does what is due, and gives when something next is.
  Nanoseconds advance(Nanoseconds now);

  [[nodiscard]] Demand demand() const;
  [[nodiscard]] CounterChoice counter_choice() const;
  // What is certainly on. A window that goes by time opens only once its sources are.
  void set_switched_on(TraceSet trace) { switched_on_ = trace; }
  [[nodiscard]] TraceSet switched_on() const { return switched_on_; }
  [[nodiscard]] bool awaits_sources() const { return !is_on(demand().in_windows); }
  // The numbers of the closed windows whose GPU work is still on its way.
  [[nodiscard]] std::vector<uint64_t> run_outs() const;
  void end_run_out(uint64_t number);

  std::vector<Edge> take_edges() { return std::exchange(edges_, {}); }
  // The captures that are over. With `is_final`, also those that the end of the process cuts short.
  std::vector<Done> take_done(bool is_final);
  [[nodiscard]] bool has_done() const { return !done_.empty(); }
  // Whether a capture has been accepted and not yet taken as done.
  [[nodiscard]] bool has_capture() const { return captures_ != 0; }
  // Whether there has been a time that no window of the job's own covers.
  [[nodiscard]] bool is_windowed() const { return is_windowed_; }
  // "recording", "capturing", "waiting" or "paused".
  [[nodiscard]] const char* state() const;

 private:
  enum class Stage : uint8_t { Idle, Waiting, WarmingUp, Open };
  struct Slot {
    Stage stage = Stage::Idle;
    Capture plan;
    TraceSet trace;
    Nanoseconds opens = 0;  // Planned, for a timed one; then when it did.
    bool is_ready = false;  // Its sources have been seen on.
    uint64_t number = 0;
    uint64_t steps = 0;       // That have ended since it opened.
    bool is_observed = true;  // The step under way, if the job is light.
  };
  struct RunOut {
    uint64_t number = 0;
    TraceSet trace;
    Nanoseconds deadline = 0;
    std::optional<Done> done;
  };

  [[nodiscard]] bool is_on(TraceSet trace) const { return (trace & switched_on_) == trace; }
  [[nodiscard]] bool skips_operators(const Slot& slot) const;
  void arm(Slot& slot, Capture plan, Nanoseconds now);
  void advance_by_step(Slot& slot, uint64_t step, Nanoseconds time);
  Nanoseconds advance_by_time(Slot& slot, Nanoseconds now);
  void open(Slot& slot, Nanoseconds time);
  void close(Slot& slot, Nanoseconds time, bool is_whole, Nanoseconds now);

  const Options options_;
  std::array<Slot, 3> slots_;
  Slot& scheduled_ = slots_[0];
  Slot& manual_ = slots_[1];
  Slot& requested_ = slots_[2];
  TraceSet switched_on_;
  std::vector<RunOut> run_outs_;
  std::vector<Edge> edges_;
  std::vector<Done> done_;
  size_t captures_ = 0;
  uint64_t windows_ = 0;
  uint64_t closings_ = 0;
  bool is_windowed_ = false;
  bool is_starting_up_ = true;
  Nanoseconds stepped_at_ = options_.started;  // When a step last ended or a window opened.
};

}  // namespace gputape
