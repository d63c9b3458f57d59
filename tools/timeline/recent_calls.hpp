#pragma once

#include <vector>

#include "tools/timeline/annotations.hpp"
#include "tools/timeline/launcher.hpp"
#include "writers/timeline_events.hpp"

namespace gputape {

// A call, for as long as GPU work may still refer to it.
struct RecentCall {
  ArrowSource source;
  AnnotationChain annotations;
  std::shared_ptr<const Launcher> launcher;
  int64_t step = kNoStep;
  int32_t stretch = 0;  // Its place in the Selection.
  uint32_t correlation = 0;
  uint32_t part = 0;  // The output that it was drawn on, or 0.
  bool has_work = false;
  bool has_arrow = false;
  bool starts_one_kernel = false;
};

// Finds calls by correlation ID, one to many, in bounded memory. IDs have 32 bits: they wrap in a
// long run, and begin again if CUPTI is restarted.
class RecentCalls {
 public:
  explicit RecentCalls(Canvas& canvas) : canvas_(canvas) {}

  // In order of their start. Sets the id of the call's source.
  RecentCall& add(RecentCall call);
  // Of those with the ID, the nearest in time. Valid until the next add().
  RecentCall* find(uint32_t correlation, Nanoseconds time);

 private:
  // The newest calls, chained by the low bits of their IDs.
  class Ring {
   public:
    explicit Ring(size_t capacity) : capacity_(capacity) {}

    // The call that the next add() overwrites, if any.
    RecentCall* oldest() { return count_ < capacity_ ? nullptr : &calls_[count_ % capacity_]; }
    RecentCall& add(RecentCall call);
    void improve(RecentCall*& best, uint32_t correlation, Nanoseconds time);

   private:
    void link(uint64_t serial);

    const size_t capacity_;  // A power of two.
    uint64_t count_ = 0;
    std::vector<RecentCall> calls_;
    // Serial numbers plus one, so that 0 ends a chain.
    std::vector<uint64_t> older_;
    std::vector<uint64_t> newest_;
  };

  uint64_t flow_id(const RecentCall& call);

  Canvas& canvas_;
  // Apart, so that a thread that polls cannot push out the launches.
  Ring launches_{size_t{1} << 18};
  Ring others_{size_t{1} << 16};
  // Launches on a stream that is held up while others go on.
  Ring overdue_{size_t{1} << 16};
  std::optional<uint64_t> flow_space_;
  uint32_t highest_in_space_ = 0;
};

}  // namespace gputape
