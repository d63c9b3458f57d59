#include "tests/simulator/player/player.hpp"

#include <algorithm>

#include "tests/simulator/driver/driver.hpp"
#include "tests/simulator/driver/settings.hpp"

namespace cudasim {
namespace {

constexpr Nanos kPauseBetweenPasses = 10'000;
constexpr uint64_t kStepsBetweenChecks = 1024;
// No real program outruns CUPTI's worker, so neither may we: that would only measure scheduling.
constexpr size_t kMostBuffersBehind = 16;

template <class Activity>
constexpr bool kTimed = !std::is_same_v<Activity, EventRecording>;

// Maps the script's times to those of one pass. Jitter stretches the gaps between successive
// instants, so it keeps every order: nesting, streams, and a launch before its kernel.
class Timeline {
 public:
  Timeline(const std::vector<Step>& steps, uint64_t seed) : random_(seed) {
    for (const Step& step : steps) {
      const auto [start, end] = span_of(step);
      instants_.insert(instants_.end(), {start, end});
    }
    std::sort(instants_.begin(), instants_.end());
    instants_.erase(std::unique(instants_.begin(), instants_.end()), instants_.end());
    for (const Step& step : steps) {
      const auto [start, end] = span_of(step);
      spans_.emplace_back(index_of(start), index_of(end));
    }
    times_.resize(instants_.size());
  }

  void lay_out(Nanos origin, uint64_t jitter_percent) {
    const double spread = static_cast<double>(jitter_percent) / 100;
    times_[0] = origin + instants_[0];
    for (size_t i = 1; i < times_.size(); ++i) {
      const auto gap = static_cast<int64_t>(instants_[i] - instants_[i - 1]);
      const auto change = static_cast<int64_t>(static_cast<double>(gap) * spread * next_random());
      times_[i] = times_[i - 1] + (gap + change);
    }
  }

  Nanos start(size_t step) const { return times_[spans_[step].first]; }
  Nanos end(size_t step) const { return times_[spans_[step].second]; }
  Nanos last() const { return times_.back(); }

 private:
  static std::pair<Nanos, Nanos> span_of(const Step& step) {
    return std::visit(
        []<class Activity>(const Activity& activity) -> std::pair<Nanos, Nanos> {
          if constexpr (kTimed<Activity>) return {activity.start, activity.end};
          return {};
        },
        step);
  }

  uint32_t index_of(Nanos time) const {
    return std::lower_bound(instants_.begin(), instants_.end(), time) - instants_.begin();
  }

  // In [-1, 1). Knuth's linear congruential generator: <random> would cost more than a record.
  double next_random() {
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<double>(static_cast<int32_t>(random_ >> 32)) / 0x1p31;
  }

  uint64_t random_;
  std::vector<Nanos> instants_;
  std::vector<std::pair<uint32_t, uint32_t>> spans_;
  std::vector<Nanos> times_;
};

// The lowest and highest ids. 0 means that a record has none.
std::pair<uint32_t, uint32_t> correlation_range(const std::vector<Step>& steps) {
  uint32_t lowest = UINT32_MAX;
  uint32_t highest = 0;
  for (const Step& step : steps) {
    const uint32_t id = std::visit([](const auto& activity) { return activity.correlation; }, step);
    if (id != 0) lowest = std::min(lowest, id);
    highest = std::max(highest, id);
  }
  return {std::min(lowest, highest), highest};
}

void hold_back(uint64_t played, Nanos began, uint64_t per_second) {
  if (Tool* attached = tool()) attached->wait_for_backlog(kMostBuffersBehind);
  if (per_second == 0) return;
  const double seconds = static_cast<double>(played) / static_cast<double>(per_second);
  wait_until(began + static_cast<Nanos>(seconds * 1e9));
}

}  // namespace

uint64_t play(const std::vector<Step>& steps, const PlayOptions& options) {
  if (steps.empty()) return 0;
  Timeline timeline(steps, options.seed);
  const auto [lowest, highest] = correlation_range(steps);
  const uint64_t total = options.records != 0 ? options.records : steps.size();
  // A slow pace is checked at least every millisecond.
  const uint64_t check_every =
      options.per_second == 0
          ? kStepsBetweenChecks
          : std::clamp<uint64_t>(options.per_second / 1000, 1, kStepsBetweenChecks);
  uint64_t until_check = check_every;
  uint64_t id_shift = settings().first_correlation != 0 ? settings().first_correlation - lowest : 0;
  uint64_t played = 0;

  const Nanos began = now();
  timeline.lay_out(began, /*jitter_percent=*/0);
  while (true) {
    for (size_t i = 0; i < steps.size(); ++i) {
      std::visit(
          [&]<class Activity>(Activity activity) {
            if constexpr (kTimed<Activity>) {
              activity.start = timeline.start(i);
              activity.end = timeline.end(i);
            }
            if (activity.correlation != 0) {
              activity.correlation = wrapped_correlation(activity.correlation + id_shift);
            }
            report(activity);
          },
          steps[i]);
      if (++played == total) return played;
      if (--until_check == 0) {
        hold_back(played, began, options.per_second);
        until_check = check_every;
      }
    }
    id_shift += highest - lowest + 1;
    timeline.lay_out(timeline.last() + kPauseBetweenPasses, options.jitter_percent);
  }
}

}  // namespace cudasim
