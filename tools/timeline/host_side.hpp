#pragma once

#include <optional>
#include <unordered_map>

#include "tools/timeline/annotations.hpp"
#include "tools/timeline/lanes.hpp"
#include "tools/timeline/recent_calls.hpp"
#include "tools/timeline/record_stream.hpp"

namespace gputape {

// Draws what one process's threads did, and leaves its calls for the GPU side to find.
class HostSide {
 public:
  HostSide(const ProcessRecording& process, Canvas& canvas, RecentCalls& calls);

  void name_thread(const ThreadName& name);
  void add_call(LoadedBlock& block, const Item& item);
  template <class Record>
  void add_range(LoadedBlock& block, const Item& item) {
    add_range(block.record<Record>(item), block.derived<Record>(item), item);
  }
  void add_overhead(const Overhead& overhead, const Item& item);
  void add_context_change(const ContextChange& change, const Item& item);
  // Marks a stretch from which records are missing.
  void add_gap(std::string name, uint64_t count, Nanoseconds start, Nanoseconds end);

 private:
  struct Thread {
    Lanes lanes;
    std::optional<Lanes> overlapping_ranges;
    ThreadAnnotations annotations;
    // The last runtime call, within which driver calls are left out.
    Timed runtime_call;
    uint32_t runtime_correlation = 0;
  };

  Thread& thread(uint32_t id);
  void add_range(const Range& range, LoadedBlock::Derived& derived, const Item& item);
  void draw_aside(std::optional<Lanes>& lanes, const char* track_name, const Shape& shape,
                  Nanoseconds start, Nanoseconds end);
  [[nodiscard]] bool is_shown(const Item& item) const {
    return canvas_.window().overlaps(item.start, item.end);
  }

  const ProcessRecording& process_;
  Canvas& canvas_;
  RecentCalls& calls_;
  TrackSet tracks_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::pair<uint32_t, Thread*> last_thread_{0, nullptr};
  std::optional<Lanes> overhead_;
  std::optional<Lanes> gaps_;
};

}  // namespace gputape
