#include <algorithm>
#include <map>
#include <random>
#include <variant>

#include <fmt/format.h>
#include "common/units.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/recording_builder.hpp"
#include "writers/chrome/json_cursor.hpp"

namespace gputape::testing {
namespace {

size_t count_nesting_faults(std::vector<Drawing::Drawn> slices) {
  std::ranges::sort(slices, {},
                    [](const auto& slice) { return std::pair(slice.start, -slice.end); });
  std::map<std::pair<uint32_t, uint32_t>, std::vector<Nanoseconds>> open_ends;
  size_t faults = 0;
  for (const Drawing::Drawn& slice : slices) {
    std::vector<Nanoseconds>& ends = open_ends[slice.track];
    while (!ends.empty() && ends.back() <= slice.start) ends.pop_back();
    if (slice.end < slice.start || (!ends.empty() && slice.end > ends.back())) ++faults;
    ends.push_back(slice.end);
  }
  return faults;
}

TEST_CASE("threads that share streams, in any order of records, nest and are all joined") {
  const auto seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };

  std::vector<std::variant<Call, Kernel, Range>> records;
  std::map<int64_t, Nanoseconds> launched_at;
  std::map<uint32_t, std::vector<Nanoseconds>> open_ranges;
  std::map<uint32_t, Nanoseconds> stream_ends;
  auto correlation = UINT32_MAX - below(400);
  for (Nanoseconds now = 1000; launched_at.size() < 300; now += below(3)) {
    const uint32_t thread = 1 + below(3);
    std::vector<Nanoseconds>& open = open_ranges[thread];
    if (const uint32_t choice = below(4); choice == 0) {
      open.push_back(now);
    } else if (choice == 1 && !open.empty()) {
      // Any of them, as start/end ranges may be.
      const auto chosen = seed % 2 == 0 ? open.end() - 1 : open.begin() + below(open.size());
      Range range = range_at(*chosen, now, "range", thread);
      if (seed % 2 != 0) range.kind = RangeKind::StartEnd;
      // Those of record_function, which are projected by another rule, and NVTX's in between.
      if (seed % 4 == 0) range.autograd_thread = below(3);
      records.emplace_back(range);
      open.erase(chosen);
    } else {
      const uint32_t stream = below(2);
      // Some start before the one before has ended, and some have no duration.
      const Nanoseconds start = std::max(now, stream_ends[stream] + below(8) - 3);
      stream_ends[stream] = start + below(12);
      launched_at[++correlation] = now;
      records.emplace_back(kernel_at(start, stream_ends[stream], correlation, stream));
      const Nanoseconds called = std::exchange(now, now + below(3));
      records.emplace_back(launch_at(called, now, correlation, thread));
    }
  }

  std::ranges::shuffle(records, random);
  RecordingBuilder builder;
  for (const auto& record : records) {
    std::visit([&](const auto& one) { builder.add(one); }, record);
    if (below(50) == 0) builder.seal();
  }
  builder.seal();

  const Drawing drawing(builder.segment());
  CHECK(count_nesting_faults(drawing.slices) == 0);
  std::map<int64_t, Nanoseconds> arrows;
  size_t projections = 0;
  for (const Drawing::Drawn& slice : drawing.slices) {
    if (slice.arrow_from) arrows[slice.correlation] = *slice.arrow_from;
    projections += slice.category == "gpu_user_annotation" ? 1 : 0;
  }
  CHECK(arrows == launched_at);
  CHECK(projections > 0);
  CHECK(drawing.slices.size() - projections == records.size());
}

TEST_CASE("blocks that all reach back to the start are merged, though they do not fit in memory") {
  constexpr uint32_t kBlocks = 40;
  constexpr uint32_t kNamesPerBlock = 4000;
  RecordingBuilder builder;
  Nanoseconds now = kBlocks;
  for (uint32_t block = 0; block < kBlocks; ++block) {
    for (uint32_t count = 0; count < kNamesPerBlock; ++count, now += 2) {
      const std::string name = std::to_string(now);
      builder.add(range_at(now, now + 1, name));
    }
    builder.add(range_at(kBlocks - block, now, "long", 2));
    builder.seal();
  }
  const Drawing drawing(builder.segment());
  CHECK(drawing.slices.size() == kBlocks * (kNamesPerBlock + 1));
  CHECK(std::ranges::is_sorted(drawing.slices, {}, &Drawing::Drawn::start));
  CHECK(std::ranges::all_of(drawing.slices, [](const Drawing::Drawn& slice) {
    return slice.name == "long" || slice.name == std::to_string(slice.start);
  }));
  CHECK(drawing.stats.records_of_kind.at(Range::kKind) == drawing.slices.size());
}

TEST_CASE("a step of the system clock is undone") {
  const Nanoseconds step = GENERATE(3600 * kSecond, -3600 * kSecond, 5 * kSecond, -5 * kSecond);
  CAPTURE(step);
  constexpr Nanoseconds kBoot = 1000 * kSecond;
  constexpr Nanoseconds kTick = 100 * kMillisecond;
  const auto shown = [&](Nanoseconds time) { return time < 25 * kTick + 500 ? time : time + step; };

  RecordingBuilder builder({kEpoch, kBoot});
  std::vector<std::pair<Nanoseconds, Nanoseconds>> expected;
  for (uint32_t tick = 1; tick <= 50; ++tick) {
    const Nanoseconds now = tick * kTick;
    builder.add(kernel_at(shown(now), shown(now + 1000), tick));
    expected.emplace_back(now, now + 1000);
    if (tick % 10 == 0) builder.seal({kEpoch + shown(now + 2000), kBoot + now + 2000});
  }

  const Drawing drawing(builder.segment());
  std::vector<std::pair<Nanoseconds, Nanoseconds>> times;
  times.reserve(drawing.slices.size());
  for (const Drawing::Drawn& slice : drawing.slices) times.emplace_back(slice.start, slice.end);
  CHECK(times == expected);
  CHECK(drawing.recording.processes.front().clock.steps() == 1);
  CHECK(drawing.recording.duration() == 50 * kTick + 2000);
}

class ThreeBlocks {
 protected:
  static constexpr size_t kRecordsPerBlock = 5;

  ThreeBlocks() {
    for (uint32_t record = 1; record <= 3 * kRecordsPerBlock; ++record) {
      builder_.add(kernel_at(record * 10, record * 10 + 5, record));
      if (record % kRecordsPerBlock != 0) continue;
      builder_.seal();
      block_ends_.push_back(builder_.size());
    }
    bytes_ = read_file(builder_.segment());
  }

  static bool reports_a_flaw(const Drawing& drawing) {
    return !drawing.stats.flaws.empty() || !drawing.recording.processes.front().flaws.empty();
  }

  RecordingBuilder builder_;
  std::vector<uint64_t> block_ends_{builder_.size()};  // The facts come first.
  std::string bytes_;
  TemporaryFolder folder_;
};

TEST_CASE_METHOD(ThreeBlocks, "a segment cut at any byte gives every whole block") {
  for (size_t size = 0; size <= bytes_.size(); ++size) {
    CAPTURE(size);
    const std::string path = folder_.write("cut.tape", bytes_.substr(0, size));
    const auto whole = std::ranges::upper_bound(block_ends_, size) - block_ends_.begin();
    if (whole == 0) {
      CHECK_THROWS_AS(Drawing(path), std::runtime_error);
      continue;
    }
    const Drawing drawing(path);
    CHECK(drawing.slices.size() == (whole - 1) * kRecordsPerBlock);
    CHECK(reports_a_flaw(drawing) == (size != block_ends_[whole - 1]));
  }
}

TEST_CASE_METHOD(ThreeBlocks, "a change to any byte costs at most its block, and is reported") {
  for (size_t at = block_ends_.front(); at < bytes_.size(); ++at) {
    CAPTURE(at);
    std::string damaged = bytes_;
    damaged[at] = static_cast<char>(~damaged[at]);
    const Drawing drawing(folder_.write("damaged.tape", damaged));
    size_t kernels = 0;
    for (const Drawing::Drawn& slice : drawing.slices) {
      if (slice.category != "kernel") continue;
      ++kernels;
      CHECK(std::pair(slice.start, slice.end) ==
            std::pair(slice.correlation * 10, slice.correlation * 10 + 5));
    }
    CHECK(kernels == (reports_a_flaw(drawing) ? 2 : 3) * kRecordsPerBlock);
  }
}

TEST_CASE("numbers in JSON are those that fmt gives") {
  const auto text_of = [](auto number) {
    std::array<char, 64> room{};
    chrome::JsonCursor out{room.data()};
    return std::string(room.data(), (out << number).at);
  };
  // Every value of each half of a group of eight digits, in each group.
  for (uint64_t half = 0; half < 10'000; ++half) {
    for (const uint64_t number : {half, half * 10'001, half * 1'000'100'010'001, ~half * 7}) {
      if (text_of(number) != fmt::to_string(number)) FAIL(number);
    }
  }
  for (const int64_t number : {INT64_MIN, int64_t{-1}, int64_t{100'000'000}, INT64_MAX})
    CHECK(text_of(number) == fmt::to_string(number));
}

}  // namespace
}  // namespace gputape::testing
