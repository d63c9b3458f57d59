#include "collectors/steps/step_counter.hpp"
#include <memory>
#include <optional>
#include <vector>
#include "tests/unit/catch.hpp"
#include "tests/unit/fake_host.hpp"

namespace gputape::testing {
namespace {

using Times = std::vector<Timed>;

// A job whose markers come at the times that the test names.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final.
struct Job final : steps::StepListener, PythonStacks {
  explicit Job(const std::string& step_on = {}) : counter(host, links, *this, true, step_on) {
    links.python = this;
    host.time = 1;
    counter.start();
  }

  void on_step_began(uint64_t /*step*/, Nanoseconds time) override { began = time; }
  void on_step_ended(uint64_t step, Nanoseconds time) override {
    CHECK(step == steps.size());
    steps.push_back({began, time});
  }
  void after_marker() override {}
  Origin read(TraceSet /*wanted*/, Origin /*outer*/, bool /*may_take_gil*/) noexcept override {
    return {};
  }
  uint64_t optimizer_here(OptimizerSearch /*search*/) noexcept override { return optimizer; }
  void on_optimizer_stepped() noexcept override {}
  const void* thread_state() noexcept override { return nullptr; }
  std::string stack_text() override { return {}; }

  void range(std::string_view name, Timed times) {
    host.time = times.start;
    const StepRole role = counter.range_began(name);
    host.time = times.end;
    if (role != StepRole::None) counter.range_ended(role, name);
  }
  void step_optimizer(Nanoseconds time, uint64_t which = 1) {
    optimizer = which;
    range("Optimizer.step#SGD.step", {time - 1, time});
  }

  FakeHost host;
  FrameTable frames{host.losses(), 0};
  SourceLinks links{frames};
  steps::StepCounter counter;
  uint64_t optimizer = 0;
  Nanoseconds began = 0;
  Times steps;
};

TEST_CASE("a step is over when each optimizer has stepped") {
  Job job;
  for (const Nanoseconds time : {10, 20, 30}) {
    job.step_optimizer(time, 1);
    job.step_optimizer(time + 5, 2);
  }
  CHECK(job.steps == Times{{1, 15}, {15, 25}, {25, 35}});
}

TEST_CASE("a GradScaler ends a step whose optimizer it has skipped") {
  Job job;
  for (const Nanoseconds time : {10, 20, 30}) {
    if (time != 20) job.step_optimizer(time - 2);
    job.host.time = time;
    job.counter.gradient_scale_updated();
  }
  CHECK(job.steps == Times{{1, 10}, {10, 20}, {20, 30}});
}

TEST_CASE("explicit steps outrank the optimizer") {
  Job job;
  for (const Nanoseconds time : {10, 20}) {
    job.step_optimizer(time - 4);
    job.host.time = time;
    job.counter.end_step("");
  }
  CHECK(job.steps == Times{{1, 10}, {10, 20}});
}

TEST_CASE("with --step-on, only those ranges are steps") {
  Job job("request*");
  job.range("request 1", {10, 14});
  job.step_optimizer(16);
  job.range("other", {17, 18});
  job.range("request 2", {20, 26});
  CHECK(job.steps == Times{{10, 14}, {20, 26}});
}

TEST_CASE("a marker in a capture counts at each replay") {
  Job job;
  job.step_optimizer(10);
  const auto markers = std::make_shared<CapturedMarkers>();
  LaunchContext::of_this_thread().capture = markers;
  job.step_optimizer(15);
  markers->is_capturing = false;
  for (const Nanoseconds time : {20, 30}) {
    job.host.time = time;
    job.counter.replay_ended(*markers);
  }
  CHECK(job.steps == Times{{1, 10}, {10, 20}, {20, 30}});
}

TEST_CASE("a job whose steps have stopped is watched now and then for a compiled optimizer") {
  Job job;
  for (const Nanoseconds time : {10, 20, 30}) job.step_optimizer(time);
  std::vector<int64_t> watched;
  for (int64_t second = 1; second < 130; second += 2) {
    job.host.time = second * kSecond;
    if (job.counter.needs_operators()) watched.push_back(second);
  }
  CHECK(watched == std::vector<int64_t>{61, 63, 65, 121, 123, 125});
}

TEST_CASE("a job that marks its own steps needs no operators for its GradScaler") {
  Job job;
  job.counter.gradient_scale_updated();
  CHECK(job.counter.needs_operators());
  job.counter.end_step({});
  CHECK_FALSE(job.counter.needs_operators());
}

TEST_CASE("a job that makes no step in half an hour no longer needs operators") {
  Job job;
  CHECK(job.counter.needs_operators());
  job.host.time = 1900 * kSecond;
  CHECK_FALSE(job.counter.needs_operators());
}

}  // namespace
}  // namespace gputape::testing
