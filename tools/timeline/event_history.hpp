#pragma once

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <vector>

#include "writers/records.hpp"

namespace gputape {

// Where each CUDA event was last recorded. Events are reused, so a wait refers to the latest
// recording with a lower correlation ID.
class EventHistory {
 public:
  struct Recorded {
    uint32_t correlation;
    uint32_t stream;
  };

  void add(const EventRecord& record) {
    const uint64_t key = key_of(record.context, record.event);
    if (recent_.size() == kEventsPerGeneration && !recent_.contains(key)) {
      older_.swap(recent_);
      recent_.clear();
    }
    std::vector<Recorded>& history = recent_[key];
    if (history.size() == 2 * kRecordingsPerEvent)
      history.erase(history.begin(), history.begin() + kRecordingsPerEvent);
    history.push_back({record.correlation, record.stream});
  }

  [[nodiscard]] std::optional<Recorded> waited_on(const Sync& wait) const {
    std::optional<Recorded> latest;
    // Unsigned differences, which hold across the wrap.
    uint32_t least_distance = INT32_MAX;
    for (const auto* generation : {&recent_, &older_}) {
      const auto history = generation->find(key_of(wait.context, wait.event));
      if (history == generation->end()) continue;
      for (const Recorded& recorded : history->second) {
        const uint32_t distance = wait.correlation - recorded.correlation;
        if (distance == 0 || distance >= least_distance) continue;
        least_distance = distance;
        latest = recorded;
      }
    }
    return latest;
  }

 private:
  static constexpr size_t kEventsPerGeneration = 32768;
  static constexpr size_t kRecordingsPerEvent = 32;

  static uint64_t key_of(uint32_t context, uint32_t event) {
    return uint64_t{context} << 32 | event;
  }

  std::unordered_map<uint64_t, std::vector<Recorded>> recent_;
  std::unordered_map<uint64_t, std::vector<Recorded>> older_;
};

}  // namespace gputape
