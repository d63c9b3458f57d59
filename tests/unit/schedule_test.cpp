#include "inject/windows/schedule.hpp"
#include "tests/unit/catch.hpp"

namespace gputape::testing {
namespace {

constexpr TraceSet kJob = {Traced::Kernel, Traced::Steps};
constexpr Nanoseconds kStart = 100 * kSecond;

using Times = std::vector<Timed>;

Times closed_windows(Schedule& schedule) {
  Times times;
  for (const Schedule::Edge& edge : schedule.take_edges()) {
    if (edge.times.end != 0) times.push_back(edge.times);
  }
  return times;
}

// As the switcher does it.
Nanoseconds switch_sources(Schedule& schedule, Nanoseconds now) {
  schedule.advance(now);
  schedule.set_switched_on(schedule.demand().in_windows);
  return schedule.advance(now);
}

Capture steps_of(uint64_t first, uint64_t end, const std::string& id = {}) {
  Capture capture;
  capture.id = id;
  capture.steps = {first, end};
  return capture;
}

TEST_CASE("a job with no window is open from its very start") {
  Schedule schedule({kJob, false, 0, kStart});
  schedule.begin({}, kStart + kSecond);
  CHECK(schedule.demand() == Demand{kJob, kJob});
  CHECK(schedule.take_edges().at(0).times == Timed{kStart, 0});
  schedule.start(kStart + 2 * kSecond);
  CHECK(schedule.take_edges().empty());
  CHECK_FALSE(schedule.is_windowed());
}

TEST_CASE("a light job observes its first steps, one in 101, and all of a capture") {
  constexpr TraceSet kWithStacks = {Traced::Kernel, Traced::Steps, Traced::Python};
  Schedule schedule({kWithStacks, false, 0, kStart, 0, true});
  schedule.begin({}, kStart);
  std::vector<uint64_t> observed;
  for (uint64_t step = 0; step < 250; ++step) {
    if (step == 150) schedule.request(steps_of(160, 162, "asked"), step + 1, kStart);
    schedule.on_step_began(step, kStart);
    const Demand demand = schedule.demand();
    CHECK(demand.in_windows.has(Traced::Kernel));
    CHECK(demand.in_windows.has(Traced::Python) != demand.skips_operators);
    if (!demand.skips_operators && step >= 19) observed.push_back(step);
    schedule.on_step_ended(step, kStart, kStart);
  }
  CHECK(observed == std::vector<uint64_t>{19, 101, 159, 160, 161, 202});
}

TEST_CASE("a light job that makes no step is observed for half an hour") {
  Schedule schedule({kJob, false, 0, kStart, 0, true});
  schedule.begin({}, kStart);
  schedule.advance(kStart + 1799 * kSecond);
  CHECK_FALSE(schedule.demand().skips_operators);
  schedule.advance(kStart + 1800 * kSecond);
  CHECK(schedule.demand().skips_operators);
}

TEST_CASE("between repeated windows, operators are observed only while the job starts up") {
  Schedule schedule({kJob, true, 0, kStart});
  Capture plan = steps_of(5, 6);
  plan.every = GENERATE(0, 30);
  schedule.begin(plan, kStart);
  for (uint64_t step = 0; step < 40; ++step) {
    schedule.on_step_began(step, kStart);
    const bool is_between = step >= 20 && step != 34 && step != 35;
    CHECK(schedule.demand().skips_operators == (plan.every != 0 && is_between));
    schedule.on_step_ended(step, kStart, kStart);
  }
}

TEST_CASE("a window that goes by time warms up, opens and closes when it is due") {
  Schedule schedule({kJob, true, 0, kStart});
  Capture plan;
  plan.delay = 5 * kSecond;
  plan.duration = 2 * kSecond;
  schedule.begin(plan, kStart);
  const Nanoseconds opens = kStart + plan.delay;
  CHECK(switch_sources(schedule, kStart) == opens - plan.warm_up);
  CHECK(schedule.demand() == Demand{});
  CHECK(switch_sources(schedule, opens - plan.warm_up) == opens);
  CHECK(schedule.state() == std::string("waiting"));
  // A late switcher moves neither edge.
  CHECK(switch_sources(schedule, opens + 7) == opens + plan.duration);
  switch_sources(schedule, opens + plan.duration + 9);
  CHECK(closed_windows(schedule) == Times{{opens, opens + plan.duration}});
  CHECK(schedule.demand() == Demand{{}, kJob});
  schedule.end_run_out(schedule.run_outs().at(0));
  CHECK(schedule.demand() == Demand{});
}

TEST_CASE("a window does not open before its sources are on") {
  Schedule schedule({kJob, true, kSecond, kStart});
  schedule.start(kStart);
  schedule.advance(kStart + 3 * kSecond);
  CHECK(schedule.awaits_sources());
  CHECK(schedule.take_edges().empty());
  switch_sources(schedule, kStart + 4 * kSecond);
  switch_sources(schedule, kStart + 6 * kSecond);
  CHECK(closed_windows(schedule) == Times{{kStart + 4 * kSecond, kStart + 5 * kSecond}});
}

TEST_CASE("a stop calls off a window that has not opened yet") {
  Schedule schedule({kJob, true, 0, kStart});
  schedule.start(kStart);
  schedule.stop(kStart + 1);
  switch_sources(schedule, kStart + 2);
  CHECK(schedule.take_edges().empty());
  CHECK(schedule.demand() == Demand{});
}

TEST_CASE("steps that come again and again have their sources on a step early") {
  Schedule schedule({kJob, true, 0, kStart});
  Capture plan = steps_of(3, 5);
  plan.every = 10;
  schedule.begin(plan, kStart);
  std::vector<int64_t> with_sources;
  for (int64_t step = 0; step < 20; ++step) {
    schedule.on_step_began(step, kStart + step);
    if (!schedule.demand().in_windows.empty()) with_sources.push_back(step);
    schedule.on_step_ended(step, kStart + step + 1, kStart + step + 1);
  }
  CHECK(with_sources == std::vector<int64_t>{2, 3, 4, 12, 13, 14});
  CHECK(closed_windows(schedule) == Times{{kStart + 3, kStart + 5}, {kStart + 13, kStart + 15}});
  CHECK(schedule.run_outs().size() == 1);
}

TEST_CASE("what a capture adds goes off after it, though its work never comes") {
  Schedule schedule({kJob, false, 0, kStart});
  schedule.begin({}, kStart);
  Capture capture = steps_of(8, 9, "one");
  capture.also = {Traced::Alloc};
  CHECK(schedule.request(steps_of(7, 9, "late"), 8, kStart) == Schedule::Answer::Missed);
  CHECK(schedule.request(capture, 8, kStart) == Schedule::Answer::Accepted);
  CHECK(schedule.demand().in_windows.has(Traced::Alloc));
  schedule.on_step_began(8, kStart + 1);
  schedule.on_step_ended(8, kStart + 2, kStart + 2);
  CHECK(schedule.demand() == Demand{kJob, kJob | capture.also});
  CHECK(schedule.request(steps_of(20, 21, "two"), 10, kStart + 3) == Schedule::Answer::Busy);
  CHECK(schedule.take_done(false).empty());

  schedule.advance(schedule.advance(kStart + 3));
  CHECK(schedule.demand() == Demand{kJob, kJob});
  CHECK(schedule.take_done(false).at(0).is_whole);
  CHECK_FALSE(schedule.has_capture());
}

TEST_CASE("the end of the process cuts a capture short") {
  const bool has_opened = GENERATE(false, true);
  Schedule schedule({kJob, true, 0, kStart});
  schedule.request(steps_of(2, 4, "cut"), 1, kStart);
  if (has_opened) schedule.on_step_began(2, kStart);
  const Schedule::Done done = schedule.take_done(true).at(0);
  CHECK(done.has_opened == has_opened);
  CHECK_FALSE(done.is_whole);
}

}  // namespace
}  // namespace gputape::testing
