#include "inject/windows.hpp"

#include <algorithm>
#include <utility>

#include "common/clock.hpp"

namespace gputape {
namespace {

constexpr int64_t kWorkInFlightPatience = 10 * kSecond;
constexpr int64_t kDeliveryPollInterval = 5 * kMillisecond;
constexpr int64_t kLongestSleep = 250 * kMillisecond;

}  // namespace

Windows::Windows(Sources& sources, Facts& facts, const Settings& settings, clockid_t clock)
    : sources_(sources), facts_(facts), settings_(settings), clock_(clock) {}

Nanoseconds Windows::now() const { return read_clock(clock_); }

void Windows::begin(const std::optional<Capture>& schedule) {
  const std::lock_guard lock(mutex_);
  if (schedule) {
    Capture plan = *schedule;
    plan.slip_to(1);
    arm(scheduled_, std::move(plan));
  }
  apply();
}

void Windows::arm(Slot& slot, Capture plan) {
  const Nanoseconds time = now();
  slot.stage = Stage::Waiting;
  slot.trace = plan.id.empty() ? settings_.trace : plan.trace_in(settings_.trace);
  slot.opens = plan.start_time != 0 ? plan.start_time - read_clock(CLOCK_REALTIME) + time
                                    : time + plan.delay;
  slot.plan = std::move(plan);
  if (!slot.plan.id.empty()) ++captures_;
  if (slot.plan.steps) {
    follows_steps_ = true;
  } else if (advance_by_time(slot) != INT64_MAX) {
    wake();
  }
}

void Windows::start() {
  const std::lock_guard lock(mutex_);
  const bool is_open_for_good =
      scheduled_.stage == Stage::Open && !scheduled_.plan.steps && scheduled_.plan.duration == 0;
  if (manual_.stage != Stage::Idle || is_open_for_good) return;
  Capture plan;
  if (settings_.paused || settings_.capture_range) plan.duration = settings_.duration;
  arm(manual_, std::move(plan));
}

void Windows::stop() {
  const std::lock_guard lock(mutex_);
  facts_.set_windowed();
  for (Slot& slot : slots_) {
    // A window that the options plan for later stays.
    if (slot.stage == Stage::Open || (&slot == &requested_ && slot.stage != Stage::Idle))
      close(slot, now(), false);
  }
}

Windows::Answer Windows::request(Capture capture, const steps::StepCounter& steps) {
  const std::lock_guard lock(mutex_);
  const auto is_unfinished = [](const Closing& closing) { return closing.done.has_value(); };
  if (requested_.stage != Stage::Idle || std::ranges::any_of(closings_, is_unfinished))
    return Answer::Busy;
  // From here on every step is heard of, once the lock is free.
  follows_steps_ = true;
  capture.slip_to(steps.next_step());
  if (capture.steps && capture.steps->first < steps.next_step()) return Answer::Missed;
  arm(requested_, std::move(capture));
  if (requested_.plan.steps) advance_by_step(requested_, steps.next_step() - 1, 0);
  return Answer::Accepted;
}

void Windows::cancel(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (requested_.stage != Stage::Idle && requested_.plan.id == id) close(requested_, now(), false);
}

const char* Windows::state() {
  const std::lock_guard lock(mutex_);
  const auto any_in = [&](Stage stage) {
    return std::ranges::count(slots_, stage, &Slot::stage) != 0;
  };
  if (requested_.stage == Stage::Open) return "capturing";
  if (any_in(Stage::Open)) return "recording";
  return any_in(Stage::Waiting) || any_in(Stage::WarmingUp) ? "waiting" : "paused";
}

std::vector<Windows::Done> Windows::take_done(bool is_final) {
  const std::lock_guard lock(mutex_);
  if (is_final) {
    for (Closing& closing : closings_) {
      if (closing.done) done_.push_back(*std::exchange(closing.done, std::nullopt));
    }
    for (Slot& slot : slots_) {
      if (slot.stage != Stage::Idle && !slot.plan.id.empty())
        done_.push_back({slot.plan, std::exchange(slot.stage, Stage::Idle) == Stage::Open, false});
    }
  }
  captures_ -= done_.size();
  return std::exchange(done_, {});
}

void Windows::on_step_began(uint64_t step, Nanoseconds time) {
  if (!follows_steps_) return;
  const std::lock_guard lock(mutex_);
  for (Slot& slot : slots_) {
    if (slot.stage != Stage::Idle && slot.plan.steps) advance_by_step(slot, step, time);
  }
}

// A step's start can be learnt late, so sources go on at least one step early.
void Windows::advance_by_step(Slot& slot, uint64_t step, Nanoseconds time) {
  const uint64_t first = slot.plan.steps->first;
  if (slot.stage == Stage::Waiting &&
      step + std::max<uint64_t>(slot.plan.warm_up_steps, 1) >= first)
    warm_up(slot);
  if (slot.stage == Stage::WarmingUp && step >= first && time != 0) open(slot, time);
}

void Windows::on_step_ended(uint64_t step, Nanoseconds time) {
  if (!follows_steps_) return;
  const std::lock_guard lock(mutex_);
  for (Slot& slot : slots_) {
    if (slot.stage != Stage::Open || !slot.plan.steps || step + 1 < slot.plan.steps->end) continue;
    close(slot, time, true);
    if (slot.plan.every == 0) continue;
    slot.plan.steps = slot.plan.steps->moved_to(slot.plan.steps->first + slot.plan.every);
    slot.stage = Stage::Waiting;
    advance_by_step(slot, step + 1, 0);
  }
}

// Gives when it next has something to do.
Nanoseconds Windows::advance_by_time(Slot& slot) {
  if (slot.stage == Stage::Idle || slot.plan.steps) return INT64_MAX;
  if (slot.stage == Stage::Waiting) {
    if (now() < slot.opens - slot.plan.warm_up) return slot.opens - slot.plan.warm_up;
    warm_up(slot);
    slot.opens = std::max(slot.opens, now());
  }
  if (slot.stage == Stage::WarmingUp) {
    if (now() < slot.opens) return slot.opens;
    open(slot, slot.opens);
  }
  if (slot.plan.duration == 0) return INT64_MAX;
  const Nanoseconds closes = slot.opens + slot.plan.duration;
  if (now() < closes) return closes;
  close(slot, closes, true);
  return INT64_MAX;
}

void Windows::warm_up(Slot& slot) {
  slot.stage = Stage::WarmingUp;
  apply();
}

void Windows::open(Slot& slot, Nanoseconds time) {
  slot.stage = Stage::Open;
  slot.opens = time;
  slot.number = ++last_number_;
  // A recording that has no window is open from its very start.
  if (&slot == &scheduled_ && !settings_.starts_closed()) slot.opens = facts_.process().started;
  publish(slot, 0);
}

void Windows::publish(const Slot& slot, Nanoseconds closed) {
  const std::string traced = slot.trace.names();
  facts_.set_window({slot.number, slot.opens, closed, slot.plan.id, traced});
}

void Windows::close(Slot& slot, Nanoseconds time, bool is_whole) {
  const Stage before = std::exchange(slot.stage, Stage::Idle);
  if (before == Stage::Open) publish(slot, std::max(time, slot.opens + 1));
  if (&slot != &requested_) facts_.set_windowed();
  const bool is_last =
      std::ranges::all_of(slots_, [](const Slot& other) { return other.stage < Stage::WarmingUp; });
  Closing closing{before == Stage::Waiting ? TraceSet() : slot.trace,
                  sources_.mark_launches(is_last),
                  monotonic_now() + (before == Stage::Open ? kWorkInFlightPatience : 0),
                  {}};
  if (!slot.plan.id.empty()) closing.done = {slot.plan, before == Stage::Open, is_whole};
  // One that nobody waits for is covered by a later one.
  if (before == Stage::Open && !closings_.empty() && !closings_.back().done) {
    closing.trace |= closings_.back().trace;
    closings_.pop_back();
  }
  closings_.push_back(std::move(closing));
  apply();
  wake();
}

void Windows::apply() {
  TraceSet host;
  TraceSet gpu;
  for (const Slot& slot : slots_) {
    if (slot.stage >= Stage::WarmingUp) host |= slot.trace;
  }
  for (const Closing& closing : closings_) gpu |= closing.trace;
  sources_.collect(host, host | gpu);
}

void Windows::wake() {
  if (!has_thread_) start_thread("gputape-window", [this] { run(); });
  has_thread_ = true;
  wakeup_.notify();
}

void Windows::run() {
  for (int64_t sleep = 0; !sources_.has_ended(); wakeup_.wait_until(monotonic_now() + sleep)) {
    const std::lock_guard lock(mutex_);
    sleep = kLongestSleep;
    for (Slot& slot : slots_) sleep = std::min(sleep, advance_by_time(slot) - now());
    const size_t done_before = done_.size();
    const size_t closed = std::erase_if(closings_, [&](const Closing& closing) {
      if (monotonic_now() < closing.deadline && !sources_.has_delivered(closing.mark)) return false;
      if (closing.done) done_.push_back(*closing.done);
      return true;
    });
    if (closed != 0) apply();
    if (done_.size() != done_before) sources_.on_capture_done();
    if (!closings_.empty()) sleep = std::min(sleep, kDeliveryPollInterval);
  }
}

}  // namespace gputape
