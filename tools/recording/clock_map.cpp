#include "tools/recording/clock_map.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/units.hpp"

namespace gputape {
namespace {

constexpr Nanoseconds kLeastStep = kMillisecond;
// Under WSL the recording clock is not slewed as CLOCK_MONOTONIC is, by up to 500 ppm.
constexpr Nanoseconds kSlewDivisor = 1000;
// No record is still on its way after this many later steps.
constexpr ptrdiff_t kEpochsToTry = 8;
constexpr Nanoseconds kLargestCorrection = segment::kMaxTime / 2;

}  // namespace

void ClockMap::add_sample(segment::ClockPair sample) {
  if (sample.monotonic <= last_.monotonic) return;
  const Nanoseconds offset = sample.recording - sample.monotonic;
  const Nanoseconds jump = offset - (last_.recording - last_.monotonic);
  if (epochs_.empty()) {
    epochs_.push_back({offset, 0, segment::kMaxTime});
  } else if (std::abs(jump) > kLeastStep + (sample.monotonic - last_.monotonic) / kSlewDivisor) {
    epochs_.back().before = sample.monotonic;
    epochs_.push_back({offset, last_.monotonic, segment::kMaxTime});
  }
  last_ = sample;
}

// The latest epoch in which the clock can have shown that time before the block was sealed, else
// the one that comes nearest. Only a step smaller than the gap between samples leaves any doubt.
Nanoseconds ClockMap::correction(Nanoseconds time, Nanoseconds sealed) const {
  auto epoch =
      std::ranges::lower_bound(epochs_.begin() + 1, epochs_.end(), sealed, {}, &Epoch::after);
  const auto oldest = epoch - std::min(kEpochsToTry, epoch - epochs_.begin());
  Nanoseconds best_offset = 0;
  uint64_t best_miss = UINT64_MAX;
  while (epoch != oldest && best_miss != 0) {
    --epoch;
    const Nanoseconds monotonic =
        std::clamp(time - epoch->offset, -segment::kMaxTime + 1, segment::kMaxTime);
    const auto miss = static_cast<uint64_t>(std::max(
        {Nanoseconds{0}, epoch->after - monotonic, monotonic - std::min(epoch->before, sealed)}));
    if (miss < best_miss) {
      best_miss = miss;
      best_offset = epoch->offset;
    }
  }
  return std::clamp(epochs_.front().offset - best_offset, -kLargestCorrection, kLargestCorrection);
}

bool ClockMap::is_uniform(const segment::BlockHeader& block) const {
  const Nanoseconds sealed = block.sealed.monotonic;
  return steps() == 0 || correction(block.first, sealed) == correction(block.last, sealed);
}

}  // namespace gputape
