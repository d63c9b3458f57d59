#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "tools/analysis/bottlenecks.hpp"
#include "tools/analysis/collective_log.hpp"
#include "tools/analysis/hardware_use.hpp"
#include "tools/analysis/idle_time.hpp"
#include "tools/analysis/kernel_times.hpp"
#include "tools/analysis/memory_use.hpp"
#include "tools/analysis/products.hpp"
#include "tools/analysis/replay.hpp"
#include "tools/analysis/rows.hpp"
#include "tools/analysis/slowdown.hpp"
#include "tools/analysis/step_energy.hpp"
#include "tools/analysis/step_series.hpp"
#include "tools/analysis/step_times.hpp"
#include "tools/analysis/throttling.hpp"
#include "tools/analysis/tracing_cost.hpp"

namespace gputape {

// The sink that hands one process's events to each analysis.
class Profile final : public EventSink {
 public:
  Profile(const Recording& recording, const ProcessRecording& process, const Filter& filter,
          std::span<const Grouping> groupings);

  void on_work(const WorkEvent& work) override;
  void on_other_work(Timed times) override;
  void on_call(const CallEvent& call) override;
  void on_wait(const WaitEvent& wait) override { gpus.add_wait(wait); }
  void on_step(const StepEvent& step) override;
  void on_untraced_step(const Step& step) override { tracing_cost.add_untraced(step); }
  void on_counter(const CounterEvent& sample) override;
  void on_range(const RangeEvent& range) override;
  void on_operator(const OperatorEvent& op) override;
  void on_overhead(const Overhead& record, Timed times) override;
  void on_stack_sample(const StackSampleEvent& sample) override { time.host.add_sample(sample); }
  void on_end(Span bounds) override;

  // For a collective that the other ranks have too.
  void add_match(const CollectiveLog::Entry& entry, Nanoseconds skew, Nanoseconds transfer);

  // "rank 3", or the process's label.
  [[nodiscard]] std::string name() const;
  // Whether operators were observed in only some steps. A trace of such a recording tells by its
  // marks.
  [[nodiscard]] bool is_light() const { return process.info.is_light || inferred_work_time != 0; }
  // How much of such a recording's work has which operators. `whose` follows "work".
  [[nodiscard]] std::string light_text(std::string_view whose) const;
  [[nodiscard]] const Rows& rows_by(Grouping grouping) const;
  // Those without a label, or else the commonest. Null if there are no steps.
  [[nodiscard]] const StepTimes* main_steps() const;
  [[nodiscard]] Nanoseconds start_up() const { return pace_.start_up; }

  // Nothing without shapes, or if some work's operators are unseen, as in graphs or with --light.
  [[nodiscard]] std::optional<Throughput> throughput() const;

  // Is told of each step that counts, if it is set.
  std::function<void(const FinishedStep&)> on_step_finished;

  const ProcessRecording& process;
  Accounts accounts;
  Gpus gpus;
  IdleTime time;
  Nanoseconds work_time = 0;  // The sum of all durations, overlapping or not.
  Nanoseconds work_time_in_steps = 0;
  Nanoseconds inferred_work_time = 0;      // Its operator is that of another step's work.
  Nanoseconds unattributed_work_time = 0;  // It has no operator.
  TracingCost tracing_cost;
  IntervalUnion overhead;  // CUPTI's own. The next two are the job's, though CUPTI reports them.
  IntervalUnion module_loading;
  IntervalUnion queue_full;
  std::map<std::string, StepTimes> steps;  // By label.
  uint64_t step_count = 0;
  StepSeries series;
  std::vector<Rows> rows;
  Bottlenecks bottlenecks;
  Slowdown slowdown;
  Replay replay;
  CollectiveLog collectives;
  MemoryUse memory;
  KernelTimes kernel_times;
  std::map<uint32_t, Throttling> throttling;  // By GPU, for those with telemetry.
  StepEnergy energy{[this](int64_t step, double joules) {
    add_to_rows(Grouping::Step, {.name = std::to_string(step), .joules = joules});
  }};
  HardwareUse hardware{[this](Grouping grouping, const Row& row) { add_to_rows(grouping, row); }};
  Nanoseconds waiting = 0;     // In collectives, for a later rank.
  Nanoseconds waited_for = 0;  // By all the others at once.

 private:
  void begin_step(Step step, int32_t stretch, uint32_t thread);
  void finish_step(FinishedStep step);
  void add_to_rows(Grouping grouping, const Row& row);

  const Filter& filter_;
  StepPace pace_;
  Products products_;
  int64_t latest_step_ = kNoStep;  // With GPU work.
  bool has_step_0_ = false;
  bool is_past_step_0_ = false;
};

}  // namespace gputape
