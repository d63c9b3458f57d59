#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "collectors/steps/step_counter.hpp"
#include "collectors/threads.hpp"
#include "common/capture.hpp"
#include "inject/facts.hpp"

namespace gputape {

// What a window turns on and off.
class Sources {
 public:
  // `host` is for the job's own threads. `gpu` goes on longer, until the work launched is done.
  // Both take effect before it returns.
  virtual void collect(TraceSet host, TraceSet gpu) = 0;
  virtual uint64_t mark_launches(bool is_last) = 0;
  virtual bool has_delivered(uint64_t mark) = 0;
  // A capture's records are on their way to the disk.
  virtual void on_capture_done() = 0;
  [[nodiscard]] virtual bool has_ended() const = 0;

 protected:
  ~Sources() = default;
};

// Decides when to record. Sources run a little before and after each window, and readers trim to
// the times that go into the facts. Any thread may call it.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final.
class Windows final : public steps::StepListener {
 public:
  Windows(Sources& sources, Facts& facts, const Settings& settings, clockid_t clock);

  // As the recording starts, with the window that the settings describe.
  void begin(const std::optional<Capture>& schedule);

  // By gputape.h, cudaProfilerStart or `ctl start`. Stopping also ends a capture.
  void start();
  void stop();

  enum class Answer : uint8_t { Accepted, Busy, Missed };
  // Call it before the step counter moves past `next_step`, or it is missed.
  Answer request(Capture capture, const steps::StepCounter& steps);
  void cancel(const std::string& id);

  struct Done {
    Capture capture;
    bool has_opened = false;
    bool is_whole = false;  // It ran to its planned end.
  };
  // With `is_final`, also those that the end of the process cuts short.
  std::vector<Done> take_done(bool is_final);

  [[nodiscard]] bool has_capture() const { return captures_ != 0; }
  // "recording", "capturing", "waiting" or "paused".
  [[nodiscard]] const char* state();

  void on_step_began(uint64_t step, Nanoseconds time) override;
  void on_step_ended(uint64_t step, Nanoseconds time) override;

 private:
  enum class Stage : uint8_t { Idle, Waiting, WarmingUp, Open };
  struct Slot {
    Stage stage = Stage::Idle;
    Capture plan;
    TraceSet trace;
    Nanoseconds opens = 0;  // Planned, for a timed one; then when it did.
    uint64_t number = 0;
  };
  // A window whose GPU work is still on its way.
  struct Closing {
    TraceSet trace;
    uint64_t mark = 0;
    int64_t deadline = 0;
    std::optional<Done> done;
  };

  void arm(Slot& slot, Capture plan);
  void advance_by_step(Slot& slot, uint64_t step, Nanoseconds time);
  Nanoseconds advance_by_time(Slot& slot);
  void warm_up(Slot& slot);
  void open(Slot& slot, Nanoseconds time);
  void close(Slot& slot, Nanoseconds time, bool is_whole);
  void publish(const Slot& slot, Nanoseconds closed);
  void apply();
  void wake();
  void run();
  [[nodiscard]] Nanoseconds now() const;

  Sources& sources_;
  Facts& facts_;
  const Settings& settings_;
  const clockid_t clock_;
  Wakeup wakeup_;
  std::atomic<bool> follows_steps_{false};
  std::atomic<uint32_t> captures_{0};  // Those with an id that have not been taken as done.

  std::mutex mutex_;
  std::array<Slot, 3> slots_;
  Slot& scheduled_ = slots_[0];
  Slot& manual_ = slots_[1];
  Slot& requested_ = slots_[2];
  std::vector<Closing> closings_;
  std::vector<Done> done_;
  uint64_t last_number_ = 0;
  bool has_thread_ = false;
};

}  // namespace gputape
