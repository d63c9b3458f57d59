#include "inject/windows/windows.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace gputape {
namespace {

constexpr int64_t kDeliveryPollInterval = 5 * kMillisecond;
// PyTorch may be imported after CUDA has started, and nothing tells of that.
constexpr int64_t kLongestSleep = 200 * kMillisecond;

Schedule::Options options_of(const Settings& settings, const Process& process) {
  const int64_t manual_duration = settings.paused || settings.capture_range ? settings.duration : 0;
  return {settings.trace,  settings.starts_closed(), manual_duration,
          process.started, process.wall_offset,      settings.light};
}

}  // namespace

Windows::Windows(Recorder& recorder, SourceLinks& links, const Settings& settings,
                 std::function<void()> on_capture_done)
    : recorder_(recorder),
      links_(links),
      settings_(settings),
      on_capture_done_(std::move(on_capture_done)),
      schedule_(options_of(settings, recorder.facts().process())) {
  if (!settings.paused) links.attributing = settings.trace;
  follows_steps_ = settings.light;
}

void Windows::change(const auto& body) {
  const std::lock_guard lock(mutex_);
  const Nanoseconds now = recorder_.now();
  body(now);
  publish(now);
}

void Windows::publish(Nanoseconds now) {
  Facts& facts = recorder_.facts();
  const std::vector<Schedule::Edge> edges = schedule_.take_edges();
  for (const Schedule::Edge& edge : edges) {
    const std::string traced = edge.trace.names();
    facts.set_window({edge.number, edge.times.start, edge.times.end, edge.capture, traced});
  }
  if (schedule_.is_windowed() && !std::exchange(is_windowed_, true)) facts.set_windowed();
  has_capture_ = schedule_.has_capture();
  if (schedule_.has_done()) on_capture_done_();

  const Demand demand = schedule_.demand();
  const Demand before = std::exchange(demand_, demand);
  if (before == demand && edges.empty()) return;
  const TraceSet wanted = demand.in_windows;
  if (!wanted.empty()) {
    links_.collected_until = INT64_MAX;
  } else if (links_.collected_until == INT64_MAX) {
    links_.collected_until = now;
  }
  if (!wanted.empty()) links_.untraced_since = INT64_MAX;
  const TraceSet attributed = settings_.paused ? wanted : wanted | settings_.trace;
  links_.attributing = demand.skips_operators ? attributed - kAllStacks : attributed;
  links_.skips_operators = demand.skips_operators;
  if (wanted.has(Traced::Counters)) links_.set_counter_choice(schedule_.counter_choice());
  links_.collecting = wanted;
  const uint64_t turn = switcher_.request_turn();
  if (schedule_.awaits_sources() || (before.skips_operators && !demand.skips_operators))
    awaited_turn_ = turn;
}

void Windows::let_sources_attach() {
  change([&](Nanoseconds /*now*/) { awaited_turn_ = switcher_.request_turn(); });
  await_sources();
}

void Windows::await_sources() {
  const uint64_t turn = awaited_turn_;
  if (switcher_.has_done(turn) || switcher_.wait_for_turn(turn)) return;
  // What needs no switch is still recorded, and no thread waits for this turn again.
  change([&](Nanoseconds now) {
    const TraceSet switched_on = schedule_.switched_on();
    schedule_.set_switched_on(demand_.in_windows);
    schedule_.advance(now);
    schedule_.set_switched_on(switched_on);
  });
  awaited_turn_ = 0;
  recorder_.warn(
      "the start of a window may be missing: its sources could not be switched on in time, as "
      "happens while a library's constructor runs; open it, and start CUDA, outside constructors",
      true);
}

std::optional<Switcher::Orders> Windows::orders() {
  if (recorder_.has_ended()) return std::nullopt;
  Switcher::Orders orders;
  change([&](Nanoseconds now) {
    schedule_.advance(now);
    orders = {schedule_.demand(), schedule_.run_outs()};
    // A window that begins during this turn must not count on what the turn switches off.
    schedule_.set_switched_on(schedule_.switched_on() & orders.demand.in_windows);
  });
  return orders;
}

int64_t Windows::report(const Switcher::Orders& carried_out,
                        const std::vector<uint64_t>& delivered) {
  int64_t sleep = carried_out.run_outs.empty() ? kLongestSleep : kDeliveryPollInterval;
  change([&](Nanoseconds now) {
    schedule_.set_switched_on(carried_out.demand.in_windows);
    for (const uint64_t run_out : delivered) schedule_.end_run_out(run_out);
    const bool is_off =
        carried_out.demand == demand_ && demand_.with_run_out.empty() && demand_.skips_operators;
    if (settings_.every != 0 && is_off && links_.untraced_since == INT64_MAX)
      links_.untraced_since = now;
    sleep = std::min(sleep, schedule_.advance(now) - now);
  });
  return sleep;
}

void Windows::begin(const std::optional<Capture>& plan) {
  if (!plan) return;
  if (plan->steps) follows_steps_ = true;
  change([&](Nanoseconds now) { schedule_.begin(*plan, now); });
}

void Windows::start() {
  change([&](Nanoseconds now) { schedule_.start(now); });
  await_sources();
}

void Windows::stop() {
  change([&](Nanoseconds now) { schedule_.stop(now); });
}

Windows::Answer Windows::request(Capture capture, const steps::StepCounter& steps) {
  Answer answer = Answer::Busy;
  change([&](Nanoseconds now) {
    // From here on every step is heard of, once the lock is free.
    follows_steps_ = true;
    answer = schedule_.request(std::move(capture), steps.next_step(), now);
  });
  switcher_.request_turn();  // It may be asleep past the capture's time.
  return answer;
}

void Windows::cancel(const std::string& id) {
  change([&](Nanoseconds now) { schedule_.cancel(id, now); });
}

std::vector<Windows::Done> Windows::take_done(bool is_final) {
  std::vector<Done> done;
  change([&](Nanoseconds /*now*/) { done = schedule_.take_done(is_final); });
  return done;
}

const char* Windows::state() {
  const std::lock_guard lock(mutex_);
  return schedule_.state();
}

void Windows::on_step_began(uint64_t step, Nanoseconds time) {
  if (follows_steps_) change([&](Nanoseconds /*now*/) { schedule_.on_step_began(step, time); });
}

void Windows::on_step_ended(uint64_t step, Nanoseconds time) {
  links_.on_step_ended(time);
  if (follows_steps_) change([&](Nanoseconds now) { schedule_.on_step_ended(step, time, now); });
}

}  // namespace gputape
