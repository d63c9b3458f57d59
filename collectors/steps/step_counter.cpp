#include "collectors/steps/step_counter.hpp"

#include <algorithm>
#include <utility>

#include "collectors/core/job_thread.hpp"
#include "collectors/core/threads.hpp"
#include "common/clock.hpp"
#include "common/observed_steps.hpp"
#include "common/serving_phase.hpp"

namespace gputape::steps {
namespace {

constexpr std::string_view kOptimizerPrefix = "Optimizer.step#";
constexpr size_t kStepsPerWake = 1024;
constexpr size_t kMostWaitingSteps = 32768;
constexpr size_t kLongestLabel = 256;

// A subclass's call of super().step() has a range of its own.
bool is_within_optimizer() noexcept {
  bool is_within = true;
  guarded([&] {
    is_within =
        std::ranges::any_of(LaunchContext::of_this_thread().scopes(), [](const auto& scope) {
          return scope.step_role == StepRole::Optimizer ||
                 scope.step_role == StepRole::CompiledOptimizer;
        });
  });
  return is_within;
}

// Gives the marker to the graph that this thread is capturing. False if there is none.
bool is_captured(const auto& add_marker) noexcept {
  bool is_capturing = false;
  guarded([&] {
    CapturedMarkers* markers = LaunchContext::of_this_thread().capture.get();
    is_capturing = markers != nullptr && markers->is_capturing;
    if (is_capturing) add_marker(*markers);
  });
  return is_capturing;
}

}  // namespace

StepCounter::StepCounter(SourceHost& host, SourceLinks& links, StepListener& listener, bool is_on,
                         std::string chosen)
    : host_(host),
      links_(links),
      listener_(listener),
      chosen_(std::move(chosen)),
      is_on_(is_on),
      made_at_(host.now()) {}

bool StepCounter::needs_operators() const {
  if (!is_on_ || !chosen_.empty() || has_explicit_steps_) return false;
  if (has_operator_markers_) return true;
  if (current_ < 2) return host_.now() - made_at_ < kLongestStartUp;
  // Steps that have stopped may have gone over to a compiled optimizer. It looks now and then.
  constexpr int64_t kPeriod = 60 * kSecond;
  const Nanoseconds start = start_;
  const int64_t overdue = host_.now() - start - 2 * duration_;
  return start != 0 && overdue > kPeriod && overdue % kPeriod < 5 * kSecond + 2 * duration_;
}

void StepCounter::under_lock(const auto& body) noexcept {
  if (!is_on_) return;
  guarded([&] {
    {
      const std::lock_guard lock(mutex_);
      thread_ = current_thread_id();
      body(host_.now());
    }
    listener_.after_marker();
  });
}

void StepCounter::start() {
  if (!is_on_) return;
  const std::lock_guard lock(mutex_);
  thread_ = current_thread_id();
  begin(host_.now());
}

bool StepCounter::is_chosen(std::string_view name) const {
  const std::string_view chosen = chosen_;
  return chosen.ends_with('*') ? name.starts_with(chosen.substr(0, chosen.size() - 1))
                               : !chosen.empty() && name == chosen;
}

void StepCounter::begin(Nanoseconds time) {
  start_ = time;
  next_ = current_ + (time == 0 ? 0 : 1);
  listener_.on_step_began(current_, time);
}

void StepCounter::end(Nanoseconds time, std::string_view label) {
  const Nanoseconds start = start_.exchange(0);
  if (start == 0) return;
  const Step step{current_++,
                  {start, std::max(start, time)},
                  std::string(label.substr(0, kLongestLabel)),
                  thread_,
                  start >= links_.untraced_since};
  has_steps_ = true;
  duration_ = step.times.end - start;
  if (start <= links_.collected_until || step.is_untraced) {
    const std::lock_guard lock(ended_mutex_);
    if (ended_.size() < kMostWaitingSteps) {
      ended_.push_back(step);
    } else {
      host_.losses().add(LossReason::MemoryLimit, 1, step.times);
    }
    if (ended_.size() == kStepsPerWake) host_.wake();
  }
  listener_.on_step_ended(step.number, step.times.end);
}

void StepCounter::end_step(std::string_view label) noexcept {
  if (is_captured([&](CapturedMarkers& markers) { markers.explicit_label = label; })) return;
  under_lock([&](Nanoseconds now) {
    has_explicit_steps_ = true;
    cycle_.finish();
    end(now, label);
    begin(now);
  });
}

void StepCounter::begin_chosen_range(const char* label) noexcept {
  under_lock([&](Nanoseconds now) {
    if (open_chosen_ranges_++ != 0 || has_explicit_steps_) return;
    has_steps_ = true;
    chosen_label_ = label;
    begin(now);
  });
}

StepRole StepCounter::range_began(std::string_view name) noexcept {
  if (!is_on_.load(std::memory_order_relaxed)) return StepRole::None;
  StepRole role = StepRole::None;
  if (is_chosen(name)) {
    if (is_captured([](CapturedMarkers& markers) { markers.has_chosen_range = true; })) return role;
    role = StepRole::Chosen;
    begin_chosen_range(serving_phase(name));
  } else if (name.starts_with(kStepPrefix)) {
    role = StepRole::Profiler;
    under_lock([&](Nanoseconds now) {
      if (!chosen_.empty() || has_explicit_steps_) return;
      if (profiler_step_ended_ != 0) end(std::exchange(profiler_step_ended_, 0));
      if (!cycle_.empty()) end(cycle_.finish());
      is_in_profiler_step_ = true;
      profiler_step_has_optimizer_ = false;
      has_steps_ = true;
      begin(now);
    });
  } else if (name.starts_with(kOptimizerPrefix) && !is_within_optimizer()) {
    role = StepRole::Optimizer;
  }
  return role;
}

// Under torch.compile, PyTorch leaves out the range around step().
StepRole StepCounter::role_of_region(OptimizerSearch search) noexcept {
  const uint64_t optimizer =
      is_on_ && !is_within_optimizer() ? links_.python->optimizer_here(search) : 0;
  if (optimizer == 0) return StepRole::None;
  guarded([&] { LaunchContext::of_this_thread().compiled_optimizer = optimizer; });
  has_operator_markers_ = true;
  return StepRole::CompiledOptimizer;
}

void StepCounter::range_ended(StepRole role, std::string_view name) noexcept {
  if (role == StepRole::Optimizer || role == StepRole::CompiledOptimizer) {
    uint64_t optimizer = 0;
    guarded([&] {
      optimizer = role == StepRole::Optimizer
                      ? links_.python->optimizer_here(OptimizerSearch::AroundRange)
                      : LaunchContext::of_this_thread().compiled_optimizer;
    });
    optimizer_stepped(optimizer != 0 ? optimizer : std::hash<std::string_view>()(name) | 1);
    links_.python->on_optimizer_stepped();
    return;
  }
  under_lock([&](Nanoseconds now) {
    if (role == StepRole::Chosen) {
      if (open_chosen_ranges_ == 0) return;
      if (--open_chosen_ranges_ != 0 || has_explicit_steps_) return;
      end(now, chosen_label_);
      begin(0);
    } else if (std::exchange(is_in_profiler_step_, false) && !has_explicit_steps_) {
      // torch.profiler opens one more after the last iteration.
      if (!profiler_step_has_optimizer_) {
        profiler_step_ended_ = now;
        return;
      }
      end(now);
      begin(now);
    }
  });
}

void StepCounter::marked(std::string_view name) noexcept {
  if (is_chosen(name) &&
      !is_captured([](CapturedMarkers& markers) { markers.has_chosen_mark = true; }))
    pass_chosen_mark();
}

void StepCounter::pass_chosen_mark() noexcept {
  under_lock([&](Nanoseconds now) {
    if (has_explicit_steps_) return;
    end(now);
    begin(now);
  });
}

void StepCounter::gradient_scale_updated() noexcept {
  has_operator_markers_ = true;
  optimizer_stepped(OptimizerCycle::kScaleUpdate);
}

void StepCounter::replay_began(const CapturedMarkers& markers) noexcept {
  if (markers.has_chosen_range) begin_chosen_range("");
}

// One launch cannot be split, so a graph that holds several iterations is still one step.
void StepCounter::replay_ended(const CapturedMarkers& markers) noexcept {
  if (markers.has_chosen_range) range_ended(StepRole::Chosen, {});
  if (markers.has_chosen_mark) pass_chosen_mark();
  if (markers.explicit_label) return end_step(*markers.explicit_label);
  for (const uint64_t optimizer : markers.optimizers) optimizer_stepped(optimizer);
}

void StepCounter::optimizer_stepped(uint64_t optimizer) noexcept {
  const auto add_once = [&](CapturedMarkers& markers) {
    if (std::ranges::count(markers.optimizers, optimizer) == 0)
      markers.optimizers.push_back(optimizer);
  };
  if (is_captured(add_once)) return;
  under_lock([&](Nanoseconds now) {
    if (!chosen_.empty() || has_explicit_steps_) return;
    if (is_in_profiler_step_) {
      profiler_step_has_optimizer_ = true;
      return;
    }
    profiler_step_ended_ = 0;
    has_steps_ = true;
    if (cycle_.is_of_next_step(optimizer)) end_optimizer_cycle();
    cycle_.add(optimizer, now);
    next_ = current_ + 2;
    if (cycle_.is_complete()) end_optimizer_cycle();
  });
}

void StepCounter::end_optimizer_cycle() {
  const Nanoseconds time = cycle_.finish();
  end(time);
  begin(time);
}

Range StepCounter::to_record(const Step& step, std::string& name) {
  name = std::string(kStepPrefix) + std::to_string(step.number);
  Range record;
  static_cast<Timed&>(record) = step.times;
  record.name = name;
  record.category = kAnnotationCategory;
  record.domain = step.label;
  record.kind = RangeKind::Step;
  record.thread = step.thread;
  record.step = step.number + 1;
  return record;
}

bool StepCounter::drain(RecordSink& sink) {
  std::vector<Step> ended;
  {
    const std::lock_guard lock(ended_mutex_);
    ended.swap(ended_);
  }
  std::string name;
  for (const Step& step : ended) {
    if (step.is_untraced) {
      sink.add(UntracedStep{step.times, step.number, step.label});
    } else {
      sink.add(to_record(step, name));
    }
  }
  return false;
}

void StepCounter::complete_block(segment::BlockEncoder& encoder) {
  const uint64_t number = current_;
  const Nanoseconds start = start_;
  if (encoder.empty() || !has_steps_ || start == 0 || number != current_) return;
  std::string name;
  const Step step{number, {start, host_.now()}, {}, thread_};
  OpenRange open{to_record(step, name)};
  open.unfinished = true;
  encoder.add(open);
}

void StepCounter::request_stop() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !is_on_.exchange(false)) return;
  if (!cycle_.empty()) end(cycle_.finish());
  // What follows the last marker is no step.
  if (open_chosen_ranges_ == 0) start_ = 0;
}

}  // namespace gputape::steps
