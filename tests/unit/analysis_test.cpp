#include "tools/analysis/analysis.hpp"
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "common/units.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/recording_builder.hpp"
#include "tools/analysis/absences.hpp"
#include "tools/analysis/clocks.hpp"
#include "tools/analysis/comparison.hpp"
#include "tools/analysis/gpu_peaks.hpp"
#include "tools/analysis/launch_scan.hpp"
#include "tools/analysis/module_tree.hpp"

namespace gputape::testing {
namespace {

constexpr Nanoseconds kUs = kMicrosecond;
constexpr Nanoseconds kMs = kMillisecond;
constexpr const char* kAllReduce = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";

using Names = std::vector<std::string>;

struct Rank : RecordingBuilder {
  static Process process_of(int64_t rank, const char* host) {
    Process process = usual_process();
    process.rank = rank;
    process.host = host;
    return process;
  }
  explicit Rank(int64_t rank = kNoRank, const char* host = "a")
      : RecordingBuilder({}, process_of(rank, host)) {}
  explicit Rank(const Process& process) : RecordingBuilder({}, process) {}

  void run(Nanoseconds launched, Timed times, Text name = "kernel", uint32_t stream = 7) {
    add(launch_at(launched, launched + kUs, ++correlation));
    Kernel kernel = kernel_at(times.start, times.end, correlation, stream);
    kernel.name = name;
    add(kernel);
  }
  void enter_all_reduce(Nanoseconds time, int sequence) {
    const std::string args = fmt::format(
        R"({{"Collective name":"allreduce","Process Group Name":"0","Group size":2,"Process Group Ranks":"[0, 1]","Seq":{}}})",
        sequence);
    add(operator_at(time - kUs, time + 2 * kUs, "record_param_comms", args));
  }
  void all_reduce(Timed times, int sequence) {
    enter_all_reduce(times.start - 5 * kUs, sequence);
    run(times.start - 5 * kUs, times, kAllReduce);
  }

  uint32_t correlation = 0;
};

Recording recording_of(std::initializer_list<Rank*> ranks) {
  Names folders;
  for (Rank* rank : ranks) {
    rank->seal();
    folders.push_back(rank->folder());
  }
  return Recording::open(folders);
}

struct Analysed {
  Analysed(std::initializer_list<Rank*> ranks,
           const std::vector<Grouping>& groupings = {Grouping::Kernel})
      : recording(recording_of(ranks)), analysis(recording, {}, groupings) {}

  // -1 if there is no such finding.
  [[nodiscard]] Nanoseconds cost_of(const std::string& kind) const {
    const auto found = std::ranges::find(analysis.findings, kind, &Finding::kind);
    return found != analysis.findings.end() ? found->cost : -1;
  }

  const Recording recording;
  const Analysis analysis;
};

TEST_CASE("GPU time is a union, and each gap has the cause that its evidence shows") {
  Rank job;
  job.run(0, {1 * kMs, 5 * kMs});
  job.run(10 * kUs, {3 * kMs, 8 * kMs}, kAllReduce, 8);
  job.run(20 * kUs, {8 * kMs + 10 * kUs, 9 * kMs});
  job.run(11 * kMs, {12 * kMs, 13 * kMs});
  const Analysed analysed({&job});
  const GpuTime& gpu = analysed.analysis.profiles.front().gpus.pooled;
  CHECK(gpu.span() == 12 * kMs);
  CHECK(gpu.overlap() == 2 * kMs);
  CHECK(gpu.idle_by == std::array<Nanoseconds, 5>{3 * kMs, 10 * kUs, 0, 0, 0});
  CHECK(analysed.cost_of("exposed_communication") == 3 * kMs);
}

TEST_CASE("a range includes those within it, and counts once within itself") {
  Rank job;
  job.add(range_at(0, 9 * kMs, "outer"));
  job.add(range_at(1 * kMs, 4 * kMs, "outer"));
  job.add(range_at(2 * kMs, 3 * kMs, "inner"));
  job.run(2 * kMs + kUs, {10 * kMs, 11 * kMs});
  job.run(5 * kMs, {11 * kMs, 13 * kMs});
  const Analysed analysed({&job}, {Grouping::Range});
  std::map<std::string, Nanoseconds> times;
  for (const Row& row : analysed.analysis.rows_by(Grouping::Range)) times[row.name] = row.gpu;
  CHECK(times == decltype(times){{"outer", 3 * kMs}, {"inner", kMs}});
}

TEST_CASE("a comparison has the largest change first, and says what is new and gone") {
  Rank before;
  before.run(0, {1 * kMs, 3 * kMs}, "shrinks");
  before.run(10 * kUs, {3 * kMs, 6 * kMs}, "goes");
  Rank after;
  after.run(0, {1 * kMs, 2 * kMs}, "shrinks");
  after.run(10 * kUs, {2 * kMs, 7 * kMs}, "comes");
  const Side a(Analysed({&before}).analysis, Grouping::Kernel);
  const Side b(Analysed({&after}).analysis, Grouping::Kernel);
  Names changes;
  for (const Change& change : changes_between(a, b))
    changes.push_back(
        fmt::format("{} {} {}", change.name, change.status(), std::llround(change.size())));
  CHECK(changes == Names{"comes new 5000000", "goes gone -3000000", "shrinks kept -1000000"});
}

TEST_CASE("beyond their limit the smallest rows are summed, and the total stays") {
  Rows rows(Grouping::Kernel, 10);
  for (int size = 1; size <= 100; ++size) rows.add({std::to_string(size), 1, size});
  Nanoseconds total = 0;
  for (const Row& row : rows.largest_first()) total += row.gpu;
  CHECK(rows.has_folded());
  CHECK(rows.largest_first().size() <= 11);
  CHECK(total == 5050);
}

TEST_CASE("short kernels that wait for their launches are launch-bound") {
  const Nanoseconds duration = GENERATE(2 * kUs, 20 * kUs);
  Rank job;
  for (Nanoseconds time = 0; time < 2 * kMs; time += 20 * kUs)
    job.run(time, {time + 5 * kUs, time + 5 * kUs + duration});
  CHECK(Analysed({&job}).cost_of("launch_bound") == (duration == 2 * kUs ? 99 * 18 * kUs : -1));
}

TEST_CASE("a call is charged for idle time only if it held the host") {
  const std::string call = GENERATE("cudaStreamSynchronize", "cudaStreamWaitEvent");
  Rank job;
  for (Nanoseconds time = 0; time < 50 * kMs; time += 10 * kMs) {
    job.run(time, {time + 10 * kUs, time + 8 * kMs + 10 * kUs});
    job.add(call_at(time + 20 * kUs, time + 8 * kMs + 12 * kUs, ++job.correlation, call));
  }
  CHECK(Analysed({&job}).cost_of("blocking_sync") ==
        (call == "cudaStreamSynchronize" ? 4 * 2 * kMs : -1));
}

TEST_CASE("large copies are blamed only if their memory is pageable") {
  Copy copy;
  static_cast<Timed&>(copy) = {kEpoch + kMs, kEpoch + 3 * kMs};
  copy.bytes = 1'000'000;
  copy.source = GENERATE(MemoryKind::Pageable, MemoryKind::Pinned);
  Rank job;
  job.add(copy);
  CHECK(Analysed({&job}).cost_of("pageable_copy") ==
        (copy.source == MemoryKind::Pageable ? 2 * kMs : -1));
}

TEST_CASE("a slow step is an outlier, unless it is the first") {
  const uint64_t slow = GENERATE(0, 6);
  Rank job;
  Nanoseconds time = 0;
  for (uint64_t step = 0; step < 10; ++step) {
    const Nanoseconds end = time + (step == slow ? 50 * kMs : 10 * kMs);
    job.add(step_at(time, end, step));
    job.run(time + kUs, {time + 10 * kUs, end});
    time = end;
  }
  const Analysed analysed({&job});
  CHECK(analysed.analysis.profiles.front().main_steps()->pace.quantile(0.5) == 10 * kMs);
  CHECK(analysed.cost_of("outlier_steps") == (slow == 0 ? -1 : 40 * kMs));
}

// Steps of 10 ms, whose kernel waits 6 ms for the range.
void stall_each_step(Rank& job, const char* range, int steps = 20) {
  for (int step = 0; step < steps; ++step) {
    const Nanoseconds start = 10 * kMs * step;
    job.add(step_at(start, start + 10 * kMs, step));
    job.add(range_at(start, start + 6 * kMs, range));
    job.run(start + 6 * kMs, {start + 6 * kMs + 2 * kUs, start + 10 * kMs - 5 * kUs});
    job.add(call_at(start + 6 * kMs + 5 * kUs, start + 10 * kMs - kUs, ++job.correlation,
                    "cudaDeviceSynchronize"));
  }
}

TEST_CASE("idle time goes to the host's activity, and a replay without it bounds the gain") {
  Rank job;
  stall_each_step(job, "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__");
  const Analysed analysed({&job});
  const Finding& first = analysed.analysis.findings.at(0);
  CHECK(first.kind == "data_loader");
  CHECK(first.cost == 19 * 6 * kMs);
  CHECK(std::abs(first.most_speedup.value_or(0) - 2.5) < 0.1);
}

TEST_CASE("a trace that is mostly idle gets a finding, however short it is") {
  Rank job;
  job.run(0, {5 * kUs, 6 * kUs});
  job.run(100 * kUs, {105 * kUs, 106 * kUs});
  CHECK(Analysed({&job}).cost_of("launch_bound") == 99 * kUs);
}

TEST_CASE("a peak is in the readings, however they have merged") {
  constexpr int64_t kSteps = 20;
  const int64_t step_of_peak = GENERATE(range<int64_t>(0, 20));
  MemoryUse memory(5);
  for (int64_t number = 0; number < kSteps; ++number) {
    Step step;
    step.number = number;
    step.times = {number * kMs, (number + 1) * kMs};
    memory.begin_step(step);
    memory.add_counter(
        {kPeakCounter, "bytes", 0, step.times.start + 1, number == step_of_peak ? 900.0 : 100.0});
  }
  memory.finish();
  CHECK(std::ranges::max(memory.readings, {}, &MemoryUse::Reading::peak).peak == 900);
}

TEST_CASE("a long start-up does not merge the readings of steps") {
  MemoryUse memory(4);
  for (int64_t second = 1; second < 20; second += 2)
    memory.add_counter({kAllocatedCounter, "bytes", 0, second * kSecond, 100});
  for (int64_t number = 0; number < 3; ++number) {
    Step step;
    step.number = number;
    memory.begin_step(step);
  }
  memory.finish();
  CHECK(memory.readings.size() == 3);
}

TEST_CASE("memory that keeps growing is a leak, and memory that varies is not") {
  const bool grows = GENERATE(true, false);
  Rank job;
  stall_each_step(job, "load");
  for (int step = 0; step < 20; ++step) {
    const Nanoseconds time = kEpoch + 10 * kMs * step + 9 * kMs;
    job.add(CounterSample{
        {time, time}, kAllocatedCounter, "bytes", 0, 1e8 + 1e7 * (grows ? step : step % 3)});
  }
  CHECK(Analysed({&job}).cost_of("memory_growth") == (grows ? 0 : -1));
}

TEST_CASE("steps that stay slower are a slowdown, and no outliers") {
  Rank job;
  Nanoseconds start = 0;
  for (int step = 0; step < 200; ++step) {
    const Nanoseconds length = step < 100 ? kMs : 3 * kMs;
    job.add(step_at(start, start + length, step));
    job.run(start, {start + 2 * kUs, start + length});
    start += length;
  }
  const Analysed analysed({&job});
  REQUIRE(analysed.analysis.findings.size() == 1);
  CHECK(analysed.cost_of("slowdown") == 200 * kMs);
}

TEST_CASE("a product's operations are counted from its shapes") {
  const auto product = Operator::named(
      "aten::mm", R"({"Input Dims":[[64,512],[512,10]],"Input type":["c10::Half","c10::Half"]})");
  CHECK(Shape::of(*product).flops == 2 * 64 * 512 * 10);
  CHECK(Shape::of(*product).precision == Precision::Half);
  CHECK(peak_flops("NVIDIA A100-SXM4-40GB", Precision::Half) == 312e12);
  CHECK_FALSE(peak_flops("a card of the future", Precision::Half));
}

TEST_CASE("modules roll up, and numbered layers of one build fold") {
  const std::vector<Row> rows = {
      {"Net.layers.0.mlp", 1, 10}, {"Net.layers.1.mlp", 1, 12}, {"Net.head", 1, 5}};
  const std::vector<ModuleNode> tree = module_tree(rows);
  REQUIRE(tree.size() == 1);
  CHECK(tree[0].gpu == 27);
  const ModuleNode& layer = tree[0].children.at(0).children.at(0);
  CHECK(std::tuple(layer.name, layer.repeats, layer.gpu) == std::tuple("*", 2, 22));
}

TEST_CASE("a repeating sequence is a step only if it meets the host") {
  const bool waits = GENERATE(true, false);
  std::vector<LoopEvent> events;
  for (Nanoseconds at = 0; at < 60; ++at) {
    const bool is_wait = waits && at % 6 == 5;
    events.push_back({{10 * at, 10 * at + 5},
                      static_cast<uint64_t>(at % 6),
                      1,
                      is_wait ? LoopEvent::Kind::Wait : LoopEvent::Kind::Kernel});
  }
  CHECK(find_period(events).value_or(LaunchPeriod()).length == (waits ? 6 : 0));
}

TEST_CASE("a scan does not take a launch for an earlier marker whose ID has the same low bits") {
  const uint32_t stride = GENERATE(1U << 22, 1U << 28, 1U << 30);
  Rank rank;
  for (const char* name : {"marker", "other"}) {
    const Nanoseconds time = rank.correlation == 0 ? kMs : 2 * kMs;
    rank.run(time, {time + kUs, time + 2 * kUs}, name);
    rank.correlation += stride - 1;
    rank.seal();
    // Far enough on for the first call to be given.
    rank.add(launch_at(time + 5 * kUs, time + 6 * kUs, rank.correlation));
    rank.seal();
  }
  const Recording recording = recording_of({&rank});
  std::vector<uint64_t> names;
  const uint64_t marker = std::hash<std::string>()("marker");
  CHECK(scan_launches(recording.processes.front(), recording.base_time, marker,
                      [&](const LoopEvent& event) { names.push_back(event.name); }));
  CHECK(names == std::vector<uint64_t>{marker, 0});
}

TEST_CASE("the rank that comes last is named, unless the ranks take turns") {
  const bool take_turns = GENERATE(false, true);
  Rank first(0);
  Rank second(1);
  for (int step = 0; step < 10; ++step) {
    const Nanoseconds end = (step + 1) * 10 * kMs;
    const bool is_first_late = take_turns && step % 2 == 0;
    first.all_reduce({end - (is_first_late ? kMs : 4 * kMs), end}, step);
    second.all_reduce({end - (is_first_late ? 4 * kMs : kMs), end}, step);
  }
  const Analysed analysed({&first, &second});
  CHECK(analysed.analysis.matching.matched == 10);
  CHECK(analysed.analysis.straggler == (take_turns ? nullptr : &analysed.analysis.profiles.back()));
  CHECK(analysed.cost_of("slow_rank") == (take_turns ? -1 : 30 * kMs));
}

TEST_CASE("another host's clock is aligned by the ends of collectives") {
  constexpr Nanoseconds kAhead = 250 * kMs;
  Rank first(0, "a");
  Rank second(1, "b");
  for (int step = 0; step < 5; ++step) {
    const Nanoseconds end = (step + 1) * 10 * kMs;
    first.all_reduce({end - 3 * kMs, end}, step);
    second.all_reduce({kAhead + end - kMs, kAhead + end}, step);
  }
  Recording recording = recording_of({&first, &second});
  const HostClock clock = align_clocks(recording, {}).at(0);
  CHECK(clock.host == "b");
  CHECK(clock.offset == kAhead);
}

TEST_CASE("the rank that never entered a stuck collective is named") {
  Process second = Rank::process_of(1, "a");
  second.is_light = GENERATE(false, true);
  const bool may_have_entered_unobserved = GENERATE(false, true) && second.is_light;
  Rank waiting(0);
  Rank absent(second);
  for (Rank* rank : {&waiting, &absent}) rank->all_reduce({kMs, 2 * kMs}, 1);
  if (may_have_entered_unobserved) {
    Range call = range_at(4 * kMs, 6 * kMs, "ncclAllReduce");
    call.domain = "NCCL";
    call.args = R"({"Collective name":"AllReduce","NCCL communicator":"c","NCCL call":2})";
    absent.add(call);
    absent.add(launch_at(5 * kMs, 5 * kMs + kUs, 77));
  }
  waiting.enter_all_reduce(5 * kMs, 2);
  waiting.add(launch_at(5 * kMs, 5 * kMs + kUs, 77));
  waiting.seal();
  waiting.add(Rank::process_of(0, "a"));
  waiting.add(Stall{kEpoch + 2 * kMs, kEpoch + kSecond, false, true});
  waiting.add(PendingWork{kAllReduce, kEpoch + 5 * kMs, 77});
  waiting.seal_facts();

  const Recording recording = recording_of({&waiting, &absent});
  const Stalls stalls(recording, {});
  CHECK(stalls.processes.front().work.at(0).collective_text() == "allreduce #2 of group 0");
  const Absence absence = find_absences(stalls, {}).at(0);
  CHECK(absence.waiting == std::vector{Party{0}});
  CHECK(absence.is_known() != may_have_entered_unobserved);
  if (absence.is_known()) CHECK(absence.missing == std::vector{Party{1}});
}

}  // namespace
}  // namespace gputape::testing
