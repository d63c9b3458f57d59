#include "tools/analysis/step_pace.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "common/units.hpp"

namespace gputape {
namespace {

// Far more steps than a launch queue holds.
constexpr size_t kMostPending = 4096;
constexpr size_t kMostLaunchesKept = 512;
constexpr size_t kMostKernelsListed = 65536;

bool runs_a_model(std::string_view op) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"aten::linear", "aten::conv", "aten::matmul", "aten::mm", "aten::addmm", "aten::bmm",
       "aten::embedding", "aten::lstm", "aten::gru", "aten::scaled_dot_product_attention",
       "aten::_transformer_encoder_layer_fwd", "aten::_native_multi_head_attention"});
  return std::ranges::any_of(kNames, [&](std::string_view name) { return op.starts_with(name); });
}

}  // namespace

StepPace::Pending* StepPace::find(int64_t step) {
  if (step == kNoStep) return nullptr;
  const auto found = std::find_if(pending_.rbegin(), pending_.rend(), [&](const Pending& pending) {
    return pending.step.number <= step;
  });
  return found != pending_.rend() && found->step.number == step ? &*found : nullptr;
}

Nanoseconds StepPace::start_of(int64_t step) {
  const Pending* pending = find(step);
  return pending != nullptr ? pending->step.times.start : 0;
}

void StepPace::begin(Pending& pending) {
  if (std::exchange(pending.has_begun, true) || pending.step.unfinished) return;
  listener_.on_begun(pending.step, pending.stretch, pending.thread);
}

// PyTorch opens one more step when a loop ends while its profiler is on. So an import's step is one
// only once it has something in it, or the next follows.
void StepPace::add_step(const StepEvent& step) {
  const bool follows = !pending_.empty() && pending_.back().step.number + 1 == step.number;
  if (follows && !is_cut) begin(pending_.back());
  const bool is_alone = pending_.empty() && last_number_ == kNoStep;
  pending_.push_back({static_cast<const Step&>(step), step.stretch, step.range.record.thread});
  if (process_start_ >= 0 || (is_alone && !is_cut)) begin(pending_.back());
  if (pending_.size() > kMostPending) finish_first();
}

// Autograd numbers every operator that runs with gradients on.
void StepPace::add_operator(const OperatorEvent& op) {
  if (!op.is_outermost || pending_.empty() || pending_.back().step.number != op.range.step) return;
  Pending& pending = pending_.back();
  if (!is_cut) begin(pending);
  pending.has_operators = true;
  std::optional<Evaluation>& evaluation = pending.evaluation;
  if (op.range.record.sequence != 0 || op.op.name.starts_with("autograd::")) {
    pending.has_gradients = true;
    if (evaluation) evaluation->is_open = false;
  } else if (evaluation) {
    if (evaluation->is_open) evaluation->on_host.end = op.range.times.end;
  } else if (runs_a_model(op.op.name)) {
    evaluation = {op.range.times, {}};
  }
}

void StepPace::note_launch(const Pending& pending, const WorkEvent& work, uint32_t account) {
  if (process_start_ < 0 || work.launched() < 0) return;
  if (pending.step.number == 0) {
    std::deque<Nanoseconds>& launches = launches_in_first_[account];
    if (launches.size() == kMostLaunchesKept) launches.pop_front();
    launches.push_back(work.launched());
  } else if (pending.step.number == 1 && kernels_in_second_.size() < kMostKernelsListed) {
    kernels_in_second_.push_back(account);
  }
}

void StepPace::add_work(const WorkEvent& work, uint32_t account) {
  Pending* pending = find(work.step);
  if (pending == nullptr) return;
  begin(*pending);
  latest_with_work_ = std::max(latest_with_work_, work.step);
  note_launch(*pending, work, account);
  if (pending->first_launch < 0 && work.launched() >= 0) {
    pending->first_launch = work.launched();
    pending->queue_delay = std::max<Nanoseconds>(0, work.times.start - work.launch.call->end);
  }
  pending->work_end = std::max(pending->work_end, work.times.end);
  pending->ledger.add(account, work.times.end - work.times.start);
  std::optional<Evaluation>& evaluation = pending->evaluation;
  if (evaluation && work.launched() >= evaluation->on_host.start &&
      work.launched() < evaluation->on_host.end)
    evaluation->on_gpu = {evaluation->on_gpu.end == 0 ? work.times.start : evaluation->on_gpu.start,
                          work.times.end};
}

void StepPace::add_idle(int64_t step, uint32_t account, Nanoseconds time) {
  if (Pending* pending = find(step)) pending->ledger.add(account, time);
}

// A marker ends a step, so step 0 holds all that came before the loop. It truly begins where it
// begins to launch what step 1 does.
void StepPace::take_out_start_up(Pending& first) {
  const Pending* second = find(1);
  const bool includes_start_up = first.step.times.start - process_start_ < 100 * kMillisecond;
  for (const uint32_t kernel :
       second != nullptr && includes_start_up ? kernels_in_second_ : std::vector<uint32_t>()) {
    const std::deque<Nanoseconds>& launches = launches_in_first_[kernel];
    const auto count = static_cast<size_t>(std::ranges::count(kernels_in_second_, kernel));
    if (launches.size() < count) continue;
    const Nanoseconds lead_in = second->first_launch - second->step.times.start;
    start_up = std::max<Nanoseconds>(
        0, launches[launches.size() - count] - lead_in - first.step.times.start);
    first.step.times.start += start_up;
    break;
  }
  launches_in_first_.clear();
  kernels_in_second_ = {};
}

void StepPace::finish_first() {
  if (pending_.front().step.number == 0 && process_start_ >= 0) take_out_start_up(pending_.front());
  Pending pending = std::move(pending_.front());
  pending_.pop_front();
  if (is_cut && latest_with_work_ == kNoStep) begin(pending);
  if (!pending.has_begun) return;
  Step& step = pending.step;
  // The work of a step that was not chosen may still have been in the way.
  const bool follows =
      std::exchange(last_number_, step.number) == step.number - 1 && step.number != 0;
  const Nanoseconds backlog =
      follows || step.number == 0 || pending.queue_delay < kMillisecond ? 0 : pending.queue_delay;
  // Before a server's prefill, the time between two steps may be that of waiting for a request.
  const bool owns_gap = follows && last_finish_ != 0 && step.label != "prefill";
  const Nanoseconds start =
      owns_gap ? last_finish_ : std::max(last_finish_, step.times.start + backlog);
  last_finish_ = std::max({last_finish_, step.times.end, pending.work_end});
  Nanoseconds pace = std::max<Nanoseconds>(0, last_finish_ - start);

  // A model that runs under no_grad in every step, as a teacher does, is part of the training.
  const bool has_evaluation = pending.evaluation && pending.has_gradients;
  if (pending.has_operators && !std::exchange(last_had_evaluation_, has_evaluation) &&
      has_evaluation && !step.unfinished) {
    const auto [on_host, on_gpu, is_open] = *pending.evaluation;
    const Nanoseconds its_start = std::max(on_host.start, on_gpu.start);
    const Nanoseconds its_pace = std::min(pace, std::max(on_host.end, on_gpu.end) - its_start);
    listener_.on_finished({{step.number, on_host, kEvaluationLabel}, its_pace, {}, true});
    step.times.end -= on_host.end - on_host.start;
    pace -= its_pace;
    pending.ledger = {};
  } else {
    pending.ledger.steps = 1;
  }
  listener_.on_finished({std::move(step), pace, std::move(pending.ledger), false, last_finish_,
                         pending.has_operators});
}

// On other streams, a step's last work may start after the next one's first.
void StepPace::finish_steps(bool all) {
  while (!pending_.empty() && (all || pending_.front().step.number + 1 < latest_with_work_))
    finish_first();
}

}  // namespace gputape
