#include <sys/socket.h>

#include <deque>
#include <random>
#include <vector>

#include "tests/unit/catch.hpp"
#include "tests/unit/recording_builder.hpp"
#include "tools/launch/run_presence.hpp"
#include "tools/live/live_job.hpp"
#include "tools/live/slow_rank.hpp"

namespace gputape::testing {
namespace {

using namespace live;

TEST_CASE("a run is present however often that is asked, and until it ends") {
  const RecordingBuilder builder;
  {
    const RunPresence presence(builder.folder());
    int answers = 0;
    while (answers < 2 * SOMAXCONN && RunPresence::exists_for(builder.folder())) ++answers;
    CHECK(answers == 2 * SOMAXCONN);
  }
  CHECK_FALSE(RunPresence::exists_for(builder.folder()));
}

TEST_CASE("busy time is a union, in whatever order the work comes") {
  std::mt19937 random(GENERATE(1, 2, 3));
  BusyTime busy;
  std::vector<bool> is_busy(5100);
  for (int count = 0; count < 500; ++count) {
    const Nanoseconds start = random() % 5000;
    const Nanoseconds end = start + random() % 30;
    const auto fresh = std::count(is_busy.begin() + start, is_busy.begin() + end, false);
    std::fill(is_busy.begin() + start, is_busy.begin() + end, true);
    REQUIRE(busy.add({start, end}) == fresh);
  }
}

TEST_CASE("a long job is followed block by block, and old blocks are let go") {
  constexpr Nanoseconds kStep = 10 * kMillisecond;
  RecordingBuilder builder;
  builder.add(RecordingBuilder::usual_process());
  builder.add(Device());
  builder.seal_facts({kEpoch, 1});
  std::vector<Nanoseconds> paces;
  LiveJob job(builder.folder(), {}, [&](const LiveProcess& /*process*/, const LiveStep& step) {
    paces.push_back(step.pace);
  });
  GrowingRecording growing(builder.folder());
  uint32_t correlation = 0;
  for (int step = 0; step < 12; ++step) {
    const Nanoseconds start = step * kStep;
    builder.add(step_at(start, start + kStep, step));
    builder.add(range_at(start, start + 6 * kMillisecond, "enumerate(DataLoader)"));
    for (Nanoseconds at = start + 6 * kMillisecond; at < start + kStep; at += kMicrosecond) {
      builder.add(launch_at(at, at + 100, ++correlation));
      builder.add(kernel_at(at + 200, at + kMicrosecond, correlation));
    }
    builder.seal({kEpoch + start + kStep, 1 + start + kStep});
    job.update();
    CHECK(growing.look(segment::kMaxTime).at(0).process.blocks.size() <= 3);
  }
  const Totals& totals = job.totals.at(kNoRank);
  CHECK(totals.kernels == 12 * 4000);
  CHECK(totals.busy.at(0) == 12 * 4000 * 800);
  CHECK(totals.idle[static_cast<size_t>(Cause::DataLoader)] == 11 * 6 * kMillisecond);
  CHECK(std::vector(paces.begin() + 1, paces.end()) == std::vector(11, kStep));
  CHECK(job.shown().at(0)->recent().top_cause->account.cause == Cause::DataLoader);

  GrowingRecording late(builder.folder(), 10'000);
  CHECK(late.look(segment::kMaxTime).at(0).blocks.first == 10);
  CHECK(late.has_skipped_backlog());
}

TEST_CASE("an observed step is not measured against the others") {
  RecentSteps steps;
  steps.note_observed(9);
  for (int64_t number = 0; number < 11; ++number)
    steps.add_step({number, {10 * number, 10 * number + 10}, {}});
  steps.finish(true, [](const LiveStep& /*step*/) {});
  CHECK(steps.latest[9].usual == 0);
  CHECK(steps.latest[10].usual == 10);
}

TEST_CASE("a live rank is slow only if all ranks are there, alike, and wait for it") {
  const std::string flaw = GENERATE("none", "takes turns", "absent rank", "other collectives");
  const std::vector<std::string> no_kernels;
  std::deque<LiveProcess> ranks;
  std::vector<const LiveProcess*> shown;
  for (int rank = 0; rank < 3; ++rank) {
    LiveProcess& process = ranks.emplace_back(no_kernels, nullptr);
    process.rank = rank;
    process.world_size = flaw == "absent rank" ? 4 : 3;
    for (int step = 0; step < 10; ++step) {
      const bool is_last = rank == (flaw == "takes turns" ? step % 3 : 1);
      process.steps.latest.push_back(
          {step, 100, 0, is_last ? 10 : 40, flaw == "other collectives" && rank == 1 ? 8U : 7U});
    }
    shown.push_back(&process);
  }
  const SlowRank slow = find_slow_rank(shown).value_or(SlowRank());
  CHECK(slow.process == (flaw == "none" ? &ranks[1] : nullptr));
  CHECK(slow.wait == (flaw == "none" ? 30 : 0));
}

}  // namespace
}  // namespace gputape::testing
