#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tools/analysis/ledger.hpp"
#include "tools/model/events.hpp"

namespace gputape {

constexpr const char* kEvaluationLabel = "evaluation";

// Under --light, observing slows a step, which would then pass for an outlier of the job's own.
inline void label_as_observed(Step& step) {
  step.label += step.label.empty() ? "observed" : " observed";
}

// A step, once its GPU work is known.
struct FinishedStep {
  Step on_host;
  // From the finish of the step before to its own, on the host and the GPU both. A host that is
  // ahead can be slow for a step at no cost, and is slow whenever the launch queue is full.
  Nanoseconds pace = 0;
  Ledger ledger;
  bool is_evaluation = false;  // Taken out of the step with its number.
  Nanoseconds finished_at = 0;
  bool has_operators = false;
};

// Follows steps from their marker to the end of their work, and takes out what is no part of them.
class StepPace {
 public:
  struct Listener {
    // As soon as it is known to be a real step.
    std::function<void(const Step& step, int32_t stretch, uint32_t thread)> on_begun;
    std::function<void(FinishedStep step)> on_finished;
  };
  // `process_start`: where a step begins that includes the job's start-up. Negative for an import.
  StepPace(Nanoseconds process_start, Listener listener)
      : process_start_(process_start), listener_(std::move(listener)) {}

  void add_step(const StepEvent& step);
  void add_operator(const OperatorEvent& op);
  void add_work(const WorkEvent& work, uint32_t account);
  void add_idle(int64_t step, uint32_t account, Nanoseconds time);
  // Those that the work so far has left behind, or with `all` the rest.
  void finish_steps(bool all);
  // Where the step began, on the host.
  [[nodiscard]] Nanoseconds start_of(int64_t step);

  // Kineto writes the GPU's work last, so in a cut file a step without any may have lost it.
  bool is_cut = false;
  Nanoseconds start_up = 0;  // What was taken out of step 0.

 private:
  // Forward passes under no_grad.
  struct Evaluation {
    Timed on_host;
    Timed on_gpu;
    bool is_open = true;
  };
  struct Pending {
    Step step;
    int32_t stretch;
    uint32_t thread;
    bool has_begun = false;
    bool has_operators = false;
    bool has_gradients = false;
    std::optional<Evaluation> evaluation{};
    Nanoseconds first_launch = -1;
    Nanoseconds queue_delay = 0;  // Of its first work.
    Nanoseconds work_end = 0;
    Ledger ledger{};
  };

  Pending* find(int64_t step);
  void begin(Pending& pending);
  void note_launch(const Pending& pending, const WorkEvent& work, uint32_t account);
  void take_out_start_up(Pending& first);
  void finish_first();

  const Nanoseconds process_start_;
  Listener listener_;
  std::deque<Pending> pending_;
  int64_t latest_with_work_ = kNoStep;
  int64_t last_number_ = kNoStep;
  Nanoseconds last_finish_ = 0;
  bool last_had_evaluation_ = true;
  // For step 0 the latest launches of each kernel, and for step 1 the kernels in order.
  std::unordered_map<uint32_t, std::deque<Nanoseconds>> launches_in_first_;
  std::vector<uint32_t> kernels_in_second_;
};

}  // namespace gputape
