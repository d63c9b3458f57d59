#pragma once

#include <deque>
#include <map>
#include <optional>

#include "tools/analysis/gpus.hpp"
#include "tools/analysis/idle_time.hpp"
#include "tools/analysis/throttling.hpp"
#include "tools/live/busy_time.hpp"
#include "tools/live/recent_steps.hpp"
#include "tools/live/totals.hpp"

namespace gputape::live {

// The sink for one process of a growing recording, through all passes over it.
class LiveProcess final : public EventSink {
 public:
  using OnStep = std::function<void(const LiveProcess&, const LiveStep&)>;
  LiveProcess(const std::vector<std::string>& communication, OnStep on_step);

  // Before each pass. `totals` are its rank's, which it may learn late.
  void describe(const ProcessRecording& process, Totals& totals, Nanoseconds base_time,
                bool has_ended);

  void on_work(const WorkEvent& event) override;
  void on_call(const CallEvent& call) override;
  void on_wait(const WaitEvent& wait) override { gpus_.add_wait(wait); }
  void on_range(const RangeEvent& range) override { time_.host.add_range(range); }
  void on_operator(const OperatorEvent& op) override;
  void on_stack_sample(const StackSampleEvent& sample) override { time_.host.add_sample(sample); }
  void on_overhead(const Overhead& record, Timed times) override;
  void on_step(const StepEvent& step) override { steps.add_step(step); }
  void on_counter(const CounterEvent& sample) override;
  void on_gap(const GapEvent& gap) override;
  void on_end(Span bounds) override;

  // Of the last ten seconds or so in which the GPU was watched.
  struct Recent {
    Nanoseconds elapsed = 0;
    Nanoseconds busy = 0;  // Of the mean GPU.
    std::optional<LedgerEntry> top_cause{};
  };
  [[nodiscard]] Recent recent() const;
  [[nodiscard]] bool is_worth_showing() const { return last_work != 0 || !steps.latest.empty(); }

  struct Memory {
    uint64_t allocated = 0;
    uint64_t reserved = 0;
  };

  uint64_t id = 0;
  int64_t rank = kNoRank;
  uint32_t world_size = 0;
  std::string name;  // "rank 3", or the process's label.
  std::string host;
  std::string ending;             // Empty while it runs.
  Nanoseconds started = 0;        // This and the next two are Unix times.
  Nanoseconds last_work = 0;      // The end of the latest.
  Nanoseconds stalled_since = 0;  // By --hang-timeout, or 0.
  bool is_recording = true;       // Not between windows.
  RecentSteps steps;
  std::map<uint32_t, Memory> memory;          // By GPU.
  std::map<uint32_t, GaugeValues> telemetry;  // The latest, by GPU.
  std::vector<GpuError> gpu_errors;

 private:
  struct Mark {
    Nanoseconds elapsed = 0;
    Nanoseconds busy = 0;
    Ledger idle{};
  };

  Totals* totals_ = nullptr;
  const std::vector<std::string>& communication_;
  OnStep on_step_;
  Nanoseconds base_time_ = 0;
  bool has_gpu_ = false;
  bool is_light_ = false;
  std::vector<Nanoseconds>
      window_starts_;  // Of those that have had no work yet, the earliest last.
  Nanoseconds window_start_ = 0;
  int32_t stretch_ = 0;
  Accounts accounts_{256};
  Gpus gpus_;
  BlockingSyncs syncs_;
  IdleTime time_;
  std::map<uint32_t, BusyTime> busy_;
  Nanoseconds busy_of_all_ = 0;
  std::deque<Mark> marks_{Mark()};  // At the ends of the latest passes.
};

}  // namespace gputape::live
