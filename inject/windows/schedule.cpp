#include "inject/windows/schedule.hpp"

#include <algorithm>

#include "common/observed_steps.hpp"

namespace gputape {
namespace {

constexpr int64_t kWorkInFlightTimeout = 10 * kSecond;
constexpr Nanoseconds kNever = INT64_MAX;

}  // namespace

void Schedule::begin(Capture plan, Nanoseconds now) {
  plan.slip_to(1);
  arm(scheduled_, std::move(plan), now);
}

void Schedule::arm(Slot& slot, Capture plan, Nanoseconds now) {
  slot.stage = Stage::Waiting;
  slot.is_ready = false;
  slot.trace = plan.id.empty() ? options_.trace : plan.trace_in(options_.trace);
  slot.opens = plan.start_time != 0 ? plan.start_time - options_.wall_offset : now + plan.delay;
  slot.plan = std::move(plan);
  if (!slot.plan.id.empty()) ++captures_;
  // A recording that has no window is open from its very start.
  if (&slot == &scheduled_ && !options_.starts_closed) open(slot, options_.started);
  advance_by_time(slot, now);
}

void Schedule::start(Nanoseconds now) {
  const bool is_open_for_good =
      scheduled_.stage == Stage::Open && !scheduled_.plan.steps && scheduled_.plan.duration == 0;
  if (manual_.stage != Stage::Idle || is_open_for_good) return;
  Capture plan;
  plan.duration = options_.manual_duration;
  arm(manual_, std::move(plan), now);
}

void Schedule::stop(Nanoseconds now) {
  is_windowed_ = true;
  for (Slot& slot : slots_) {
    // A window that the options plan for later stays.
    if (slot.stage == Stage::Open || (&slot != &scheduled_ && slot.stage != Stage::Idle))
      close(slot, now, false, now);
  }
}

Schedule::Answer Schedule::request(Capture capture, uint64_t next_step, Nanoseconds now) {
  const auto is_awaited = [](const RunOut& run_out) { return run_out.done.has_value(); };
  if (requested_.stage != Stage::Idle || std::ranges::any_of(run_outs_, is_awaited))
    return Answer::Busy;
  capture.slip_to(next_step);
  if (capture.steps && capture.steps->first < next_step) return Answer::Missed;
  arm(requested_, std::move(capture), now);
  if (requested_.plan.steps) advance_by_step(requested_, next_step - 1, 0);
  return Answer::Accepted;
}

void Schedule::cancel(const std::string& id, Nanoseconds now) {
  if (requested_.stage != Stage::Idle && requested_.plan.id == id)
    close(requested_, now, false, now);
}

void Schedule::on_step_began(uint64_t step, Nanoseconds time) {
  for (Slot& slot : slots_) {
    if (slot.stage != Stage::Idle && slot.plan.steps) advance_by_step(slot, step, time);
  }
}

// A step's start can be learnt late, so sources go on at least one step early.
void Schedule::advance_by_step(Slot& slot, uint64_t step, Nanoseconds time) {
  const uint64_t first = slot.plan.steps->first;
  if (slot.stage == Stage::Waiting &&
      step + std::max<uint64_t>(slot.plan.warm_up_steps, 1) >= first)
    slot.stage = Stage::WarmingUp;
  if (slot.stage == Stage::WarmingUp && step >= first && time != 0) open(slot, time);
}

void Schedule::on_step_ended(uint64_t step, Nanoseconds time, Nanoseconds now) {
  stepped_at_ = now;
  if (step + 1 >= kStartUpSteps) is_starting_up_ = false;
  for (Slot& slot : slots_) {
    if (slot.stage != Stage::Open) continue;
    slot.is_observed = is_observed_step(++slot.steps);
    if (!slot.plan.steps || step + 1 < slot.plan.steps->end) continue;
    close(slot, time, true, now);
    if (slot.plan.every == 0) continue;
    slot.plan.steps = slot.plan.steps->moved_to(slot.plan.steps->first + slot.plan.every);
    slot.stage = Stage::Waiting;
    advance_by_step(slot, step + 1, 0);
  }
}

Nanoseconds Schedule::advance(Nanoseconds now) {
  if (now - stepped_at_ >= kLongestStartUp) {
    is_starting_up_ = false;
    for (Slot& slot : slots_) slot.is_observed = false;
  }
  Nanoseconds next = kNever;
  for (Slot& slot : slots_) next = std::min(next, advance_by_time(slot, now));
  const auto is_over = [&](const RunOut& run_out) { return run_out.deadline <= now; };
  for (auto over = run_outs_.end();
       (over = std::ranges::find_if(run_outs_, is_over)) != run_outs_.end();)
    end_run_out(over->number);
  for (const RunOut& run_out : run_outs_) next = std::min(next, run_out.deadline);
  return next;
}

Nanoseconds Schedule::advance_by_time(Slot& slot, Nanoseconds now) {
  if (slot.stage == Stage::Idle || slot.plan.steps) return kNever;
  if (slot.stage == Stage::Waiting) {
    if (now < slot.opens - slot.plan.warm_up) return slot.opens - slot.plan.warm_up;
    slot.stage = Stage::WarmingUp;
  }
  if (slot.stage == Stage::WarmingUp) {
    if (!is_on(slot.trace)) return kNever;
    if (!std::exchange(slot.is_ready, true)) slot.opens = std::max(slot.opens, now);
    if (now < slot.opens) return slot.opens;
    open(slot, slot.opens);
  }
  if (slot.plan.duration == 0) return kNever;
  const Nanoseconds closes = slot.opens + slot.plan.duration;
  if (now < closes) return closes;
  close(slot, closes, true, now);
  return kNever;
}

void Schedule::open(Slot& slot, Nanoseconds time) {
  slot.stage = Stage::Open;
  slot.opens = time;
  slot.steps = 0;
  slot.is_observed = true;
  stepped_at_ = std::max(stepped_at_, time);
  slot.number = ++windows_;
  edges_.push_back({slot.number, {time, 0}, slot.plan.id, slot.trace});
}

void Schedule::close(Slot& slot, Nanoseconds time, bool is_whole, Nanoseconds now) {
  const bool was_open = std::exchange(slot.stage, Stage::Idle) == Stage::Open;
  if (&slot != &requested_) is_windowed_ = true;
  std::optional<Done> done;
  if (!slot.plan.id.empty()) done = {slot.plan, was_open, is_whole};
  if (!was_open) {
    if (done) done_.push_back(std::move(*done));
    return;
  }
  edges_.push_back(
      {slot.number, {slot.opens, std::max(time, slot.opens + 1)}, slot.plan.id, slot.trace});
  RunOut run_out{++closings_, slot.trace, now + kWorkInFlightTimeout, std::move(done)};
  // One that nobody waits for is covered by a later one.
  if (!run_outs_.empty() && !run_outs_.back().done) {
    run_out.trace |= run_outs_.back().trace;
    run_outs_.pop_back();
  }
  run_outs_.push_back(std::move(run_out));
}

// Whoever asks for a capture wants to see all of it.
bool Schedule::skips_operators(const Slot& slot) const {
  return options_.is_light && &slot != &requested_ && slot.stage == Stage::Open &&
         !slot.is_observed;
}

Demand Schedule::demand() const {
  Demand demand;
  // Between windows, operators are observed for the graphs that a later window may replay. A job
  // that is meant to be cheap there has that only while it starts up.
  demand.skips_operators = (options_.is_light || scheduled_.plan.every != 0) && !is_starting_up_;
  bool has_observed_window = false;
  for (const Slot& slot : slots_) {
    if (slot.stage < Stage::WarmingUp) continue;
    has_observed_window = has_observed_window || !skips_operators(slot);
    demand.skips_operators = !has_observed_window;
    demand.in_windows |= skips_operators(slot) ? slot.trace - kAllStacks : slot.trace;
  }
  demand.with_run_out = demand.in_windows;
  for (const RunOut& run_out : run_outs_) demand.with_run_out |= run_out.trace;
  return demand;
}

CounterChoice Schedule::counter_choice() const {
  for (const Slot* slot : {&requested_, &scheduled_}) {
    if (slot->stage >= Stage::WarmingUp && slot->trace.has(Traced::Counters))
      return slot->plan.counters;
  }
  return {};
}

std::vector<uint64_t> Schedule::run_outs() const {
  std::vector<uint64_t> numbers(run_outs_.size());
  std::ranges::transform(run_outs_, numbers.begin(), &RunOut::number);
  return numbers;
}

void Schedule::end_run_out(uint64_t number) {
  const auto found = std::ranges::find(run_outs_, number, &RunOut::number);
  if (found == run_outs_.end()) return;
  if (found->done) done_.push_back(*found->done);
  run_outs_.erase(found);
}

std::vector<Schedule::Done> Schedule::take_done(bool is_final) {
  if (is_final) {
    for (const uint64_t number : run_outs()) end_run_out(number);
    for (Slot& slot : slots_) {
      if (slot.stage != Stage::Idle && !slot.plan.id.empty())
        done_.push_back({slot.plan, std::exchange(slot.stage, Stage::Idle) == Stage::Open, false});
    }
  }
  captures_ -= done_.size();
  return std::exchange(done_, {});
}

const char* Schedule::state() const {
  const auto any_in = [&](Stage stage) {
    return std::ranges::count(slots_, stage, &Slot::stage) != 0;
  };
  if (requested_.stage == Stage::Open) return "capturing";
  if (any_in(Stage::Open)) return "recording";
  return any_in(Stage::Waiting) || any_in(Stage::WarmingUp) ? "waiting" : "paused";
}

}  // namespace gputape
