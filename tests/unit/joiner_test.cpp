#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include "common/units.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/recording_builder.hpp"
#include "tools/model/join.hpp"

namespace gputape::testing {
namespace {

using Lines = std::vector<std::string>;

// A line for each event.
struct Log final : EventSink {
  void on_work(const WorkEvent& work) override {
    const Launcher* launcher = work.launcher;
    lines.push_back(fmt::format("work {}: step {}, {}, {}", work.launch.correlation, work.step,
                                launcher != nullptr && launcher->op ? launcher->op->name : "-",
                                work.ranges ? work.ranges->name : "-"));
  }
  void on_wait(const WaitEvent& wait) override {
    lines.push_back(wait.awaited ? fmt::format("wait for stream {} since {}", wait.awaited->stream,
                                               wait.awaited->call->start)
                                 : "wait");
  }
  void on_range(const RangeEvent& range) override {
    lines.push_back(
        fmt::format("range {}{}", range.record.name.view, range.record.unfinished ? ", open" : ""));
  }
  void on_step(const StepEvent& step) override {
    lines.push_back(fmt::format("step {}", step.number));
  }
  void on_counter(const CounterEvent& sample) override {
    lines.push_back(fmt::format("{} {} {}", sample.name, sample.value, sample.unit));
  }
  void on_stack_sample(const StackSampleEvent& sample) override {
    lines.push_back(fmt::format("at {} in step {}", sample.site.line, sample.step));
  }
  void on_gap(const GapEvent& gap) override {
    lines.push_back(fmt::format("gap of {}", gap.records));
  }

  SinkFor for_all() {
    return [this](const ProcessRecording& /*process*/) -> EventSink& { return *this; };
  }

  Lines lines;
};

Lines joined(RecordingBuilder& builder, const Filter& filter = {}) {
  builder.seal();
  Log log;
  join(Recording::open({builder.folder()}), filter, log.for_all());
  return log.lines;
}

TEST_CASE("work has the step, operator and range of its launch, whenever it ran") {
  RecordingBuilder builder;
  builder.add(step_at(0, 100, 4));
  builder.add(step_at(100, 200, 5));
  builder.add(range_at(10, 50, "forward"));
  builder.add(operator_at(20, 40, "aten::mm"));
  builder.add(launch_at(25, 30, 1));
  builder.add(launch_at(110, 115, 2));
  builder.add(kernel_at(150, 160, 1));
  builder.add(kernel_at(160, 170, 2));
  if (GENERATE(true, false)) {
    CHECK(joined(builder) == Lines{"step 4", "range forward", "step 5",
                                   "work 1: step 4, aten::mm, forward", "work 2: step 5, -, -"});
  } else {
    CHECK(joined(builder, {.time_range = {}, .steps = StepRange{5, 6}}) ==
          Lines{"step 5", "work 2: step 5, -, -"});
  }
}

TEST_CASE("what is open on a thread outlasts thousands of short threads") {
  constexpr uint32_t kThreads = 10'000;
  RecordingBuilder builder;
  builder.add(range_at(0, kSecond, "request", 1));
  Range op = operator_at(0, kSecond, "aten::mm");
  op.thread = 2;
  builder.add(op);
  for (uint32_t thread = 3; thread < kThreads; ++thread)
    builder.add(launch_at(thread, thread + 1, thread, thread));
  for (const uint32_t thread : {1, 2}) {
    builder.add(launch_at(kMillisecond, kMillisecond + 5, kThreads + thread, thread));
    builder.add(kernel_at(2 * kMillisecond + thread, 3 * kMillisecond, kThreads + thread));
  }
  CHECK(joined(builder) == Lines{"range request", "work 10001: step -1, -, request",
                                 "work 10002: step -1, aten::mm, -"});
}

TEST_CASE("a wait knows the recording of the event that it waited for") {
  RecordingBuilder builder;
  for (const uint32_t id : {1, 2}) {
    builder.add(call_at(10 * id, 10 * id + 1, id, "cudaEventRecord"));
    builder.add(EventRecord{{kEpoch + 10 * id, kEpoch + 10 * id}, 1, 6 + id, 99, id});
  }
  builder.add(call_at(30, 35, 3, "cudaStreamWaitEvent"));
  builder.add(Sync{{kEpoch + 31, kEpoch + 32}, SyncKind::StreamWaitEvent, 1, 5, 99, 3});
  CHECK(joined(builder) == Lines{"wait for stream 8 since 20"});
}

TEST_CASE("counters and stack samples reach the sinks, and the trace") {
  RecordingBuilder builder;
  builder.add(step_at(0, 100, 0));
  builder.add(CounterSample{{kEpoch + 10, kEpoch + 10}, "SM use", "share", 0, 0.73});
  builder.add(CounterSample{{kEpoch + 20, kEpoch + 20}, "heap", "bytes", kNoId, -1e300});
  builder.add(StackSample{
      {kEpoch + 30, kEpoch + 40}, 1, "/job/data.py(12): load", ThreadState::InIo, 0, {}});
  CHECK(joined(builder) ==
        Lines{"step 0", "SM use 0.73 share", "heap -1e+300 bytes", "at data.py:12 in step 0"});
  const Drawing drawing(builder.segment());
  CHECK(std::map(drawing.samples.begin(), drawing.samples.end()) ==
        std::map<std::string, double>{{"SM use", 0.73}, {"heap", -1e300}});
  CHECK(std::ranges::count(drawing.slices, "data.py:12", &Drawing::Drawn::name) == 1);
}

struct Following {
  void seal_at(Nanoseconds time) { builder.seal({kEpoch + time, time}); }
  Lines look(Nanoseconds written_by) {
    Log log;
    join_new_events(recording, kEpoch + written_by, log.for_all());
    return log.lines;
  }

  RecordingBuilder builder{{kEpoch + 1, 1}};
  GrowingRecording recording{builder.folder()};
};

TEST_CASE_METHOD(Following, "a growing recording gives each event once, joined across its blocks") {
  CHECK(look(0).empty());
  const auto still_open = [&](Range range) {
    range.unfinished = true;
    builder.add(OpenRange{range});
  };
  builder.add(launch_at(10, 15, 1));
  builder.add(launch_at(30, 35, 2));
  builder.add(kernel_at(40, 50, 2));
  still_open(step_at(5, 100, 0));
  still_open(range_at(2, 100, "epoch"));
  seal_at(100);
  CHECK(look(99).empty());

  // The operator ends after its kernel was written, and the first kernel runs late.
  builder.add(operator_at(25, 120, "aten::item"));
  builder.add(kernel_at(150, 160, 1));
  builder.add(step_at(5, 170, 0));
  still_open(range_at(2, 200, "epoch"));
  seal_at(200);
  CHECK(look(100) == Lines{"work 2: step 0, aten::item, epoch"});
  CHECK(look(100).empty());
  CHECK(look(200) == Lines{"step 0", "work 1: step 0, -, epoch"});

  builder.add(RecordingBuilder::usual_process());
  builder.add(End{});
  builder.seal_facts({kEpoch + 300, 300});
  CHECK(look(0) == Lines{"range epoch, open"});
  CHECK(look(1000).empty());
}

TEST_CASE_METHOD(Following, "work that runs long after its launch is joined across blocks") {
  constexpr uint32_t kLate = 5000;
  constexpr uint32_t kLast = 10'000;
  builder.add(operator_at(10 * kLate - 1, 10 * kLate + 2, "aten::late"));
  for (uint32_t id = 1; id < kLast; ++id) {
    builder.add(launch_at(10 * id, 10 * id + 1, id));
    if (id != kLate) builder.add(kernel_at(10 * id + 2, 10 * id + 3, id));
  }
  seal_at(100'000);
  CHECK(look(100'000).size() == kLast - 2);

  builder.add(launch_at(100'010, 100'011, kLast));
  builder.add(kernel_at(100'020, 100'030, kLate));
  builder.add(kernel_at(100'040, 100'050, kLast));
  seal_at(200'000);
  CHECK(look(200'000) == Lines{"work 5000: step -1, aten::late, -", "work 10000: step -1, -, -"});
}

TEST_CASE_METHOD(Following, "segments that are deleted before they are read leave a gap") {
  Lines segments;
  for (const uint32_t id : {1, 2, 3}) {
    builder.add(launch_at(100 * id, 100 * id + 1, id));
    builder.add(kernel_at(100 * id + 2, 100 * id + 3, id));
    seal_at(100 * id + 50);
    segments.push_back(builder.segment());
    builder.finish_segment();
  }
  CHECK(look(150) == Lines{"work 1: step -1, -, -"});
  std::filesystem::remove(segments[0]);
  std::filesystem::remove(segments[1]);
  CHECK(look(1000) == Lines{"gap of 2", "work 3: step -1, -, -"});
}

TEST_CASE_METHOD(Following, "segments far behind are no longer opened") {
  const std::string first = builder.segment();
  Nanoseconds now = 10;
  for (int block = 0; block < 10; ++block) {
    for (int call = 0; call < 25'000; ++call, now += 2)
      builder.add(call_at(now, now + 1, now, "cudaFree"));
    seal_at(now);
    builder.finish_segment();
  }
  CHECK(look(now).empty());
  // To open it now would be an error: its header is that of a format to come.
  std::fstream(first, std::ios::in | std::ios::out).seekp(segment::kFileMagic.size()) << '\x63';
  builder.add(range_at(now, now + 1, "late"));
  seal_at(now + 2);
  CHECK(look(now + 2) == Lines{"range late"});
}

}  // namespace
}  // namespace gputape::testing
