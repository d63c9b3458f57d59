#include "tools/analysis/launch_scan.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/cuda_calls.hpp"
#include "common/serving_phase.hpp"
#include "tools/model/work_names.hpp"
#include "tools/recording/blocks_ahead.hpp"
#include "tools/recording/steps.hpp"

namespace gputape {
namespace {

// A call is held back for its work until so many more have come, or half of kIds.
constexpr size_t kHeldCalls = size_t{1} << 16;
constexpr uint32_t kIds = uint32_t{1} << 22;

// What is known of each recent correlation ID. A cell also holds the ID's upper ten bits, so what
// is left from an earlier lap is never taken for this one's.
class Sightings {
 public:
  enum class Seen : uint8_t { Nothing, Work, Marker, CallWithoutWork };

  [[nodiscard]] Seen of(uint32_t id) const {
    const uint16_t cell = cells_[id % kIds];
    return (cell & ~3) == lap_of(id) ? static_cast<Seen>(cell & 3) : Seen::Nothing;
  }
  void set(uint32_t id, Seen seen) { cells_[id % kIds] = lap_of(id) | static_cast<uint16_t>(seen); }

 private:
  static uint16_t lap_of(uint32_t id) { return static_cast<uint16_t>(id / kIds << 2); }

  std::vector<uint16_t> cells_ = std::vector<uint16_t>(kIds);
};

class LaunchScan {
 public:
  LaunchScan(const ProcessRecording& process, Nanoseconds base_time, uint64_t marker,
             const std::function<void(const LoopEvent&)>& use)
      : process_(process), base_time_(base_time), marker_(marker), use_(use) {}

  bool add(const BlockEntry& entry, const segment::DecodedBlock& block) {
    const auto may_be_step = [](const Range& range) {
      return step_number(range) || *serving_phase(range.name.view) != '\0';
    };
    if (std::ranges::any_of(block.table<Range>().entries(), may_be_step) ||
        !add_calls(block.table<Call>(), entry) || !add_work(block.table<Kernel>()) ||
        !add_work(block.table<WholeGraph>()) || !add_work(block.table<Copy>()) ||
        !add_work(block.table<Memset>()))
      return false;
    give_calls(kHeldCalls);
    return true;
  }

  void give_calls(size_t held) {
    const auto is_far_behind = [&](const HeldCall& call) {
      return static_cast<int32_t>(calls_.back().correlation - call.correlation) > int32_t{kIds / 2};
    };
    for (;
         given_ < calls_.size() && (calls_.size() - given_ > held || is_far_behind(calls_[given_]));
         ++given_)
      give(calls_[given_]);
    if (given_ < 2 * kHeldCalls) return;
    calls_.erase(calls_.begin(), calls_.begin() + static_cast<ptrdiff_t>(std::exchange(given_, 0)));
  }

 private:
  using Seen = Sightings::Seen;

  struct HeldCall {
    Timed times;
    uint32_t correlation;
    uint32_t thread;
    CallTraits traits;
  };

  static Nanoseconds start_of(const HeldCall& call) { return call.times.start; }

  bool add_calls(const segment::Table<Call>& table, const BlockEntry& entry) {
    std::vector<CallTraits> traits;
    for (const Call& call : table.entries()) traits.push_back(CallTraits::of(call.name.view));
    const auto known = static_cast<ptrdiff_t>(calls_.size());
    for (size_t row = 0; row < table.size(); ++row) {
      const CallTraits own = traits[table.entry_of(row)];
      if ((own.role != CallRole::StartsWork && !waits_for_gpu(own.kind)) ||
          !table.times(row).has_times())
        continue;
      const Call call = table[row];
      const Timed times{process_.unix_time(call.start, entry) - base_time_,
                        process_.unix_time(call.end, entry) - base_time_};
      if (times.start < given_until_) return false;
      calls_.push_back({times, call.correlation, call.thread, own});
    }
    const auto added = calls_.begin() + known;
    if (added == calls_.end()) return true;
    if (!std::ranges::is_sorted(added, calls_.end(), {}, start_of))
      std::ranges::stable_sort(added, calls_.end(), {}, start_of);
    const auto overlap =
        std::ranges::upper_bound(calls_.begin(), added, start_of(*added), {}, start_of);
    std::ranges::inplace_merge(overlap, added, calls_.end(), {}, start_of);
    return true;
  }

  template <class Work>
  bool add_work(const segment::Table<Work>& table) {
    std::vector<Seen> seen;
    for (const Work& work : table.entries())
      seen.push_back(std::hash<std::string>()(name_of(work, demangler_)) == marker_ ? Seen::Marker
                                                                                    : Seen::Work);
    for (size_t row = 0; row < table.size(); ++row) {
      if (!table.times(row).has_times()) continue;
      const uint32_t id = table[row].correlation;
      const Seen before = sightings_.of(id);
      if (before == Seen::CallWithoutWork) return false;
      sightings_.set(id, std::max(before, seen[table.entry_of(row)]));
    }
    return true;
  }

  // A driver call within a runtime call has its ID.
  void give(const HeldCall& call) {
    given_until_ = call.times.start;
    if (std::exchange(last_id_, call.correlation) == call.correlation) return;
    if (waits_for_gpu(call.traits.kind))
      return use_(wait_event(call.times, call.traits.kind, call.thread));
    const Seen seen = sightings_.of(call.correlation);
    if (seen != Seen::Work && seen != Seen::Marker)
      return sightings_.set(call.correlation, Seen::CallWithoutWork);
    use_({call.times, seen == Seen::Marker ? marker_ : 0, call.thread, LoopEvent::Kind::Kernel});
  }

  const ProcessRecording& process_;
  const Nanoseconds base_time_;
  const uint64_t marker_;
  const std::function<void(const LoopEvent&)>& use_;
  Demangler demangler_;
  Sightings sightings_;
  std::vector<HeldCall> calls_;  // In order of their start.
  size_t given_ = 0;
  Nanoseconds given_until_ = 0;
  uint32_t last_id_ = 0;
};

}  // namespace

bool scan_launches(const ProcessRecording& process, Nanoseconds base_time, uint64_t marker,
                   const std::function<void(const LoopEvent&)>& use) {
  LaunchScan scan(process, base_time, marker, use);
  try {
    BlocksAhead ahead(process);
    for (const BlockEntry& entry : process.blocks) {
      const auto block = ahead.take(entry);
      if (&entry != &process.blocks.back()) ahead.start(*(&entry + 1));
      if (!scan.add(entry, *block)) return false;
    }
  } catch (const segment::DamagedBlock&) {
    return false;
  }
  scan.give_calls(0);
  return true;
}

}  // namespace gputape
