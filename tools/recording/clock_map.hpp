#pragma once

#include <vector>

#include "writers/segment/format.hpp"

namespace gputape {

// Undoes the steps of a process's recording clock, as when NTP or an administrator sets the time.
// The result runs on evenly from what the clock showed at the first sample.
class ClockMap {
 public:
  // In the order in which they were taken.
  void add_sample(segment::ClockPair sample);

  [[nodiscard]] size_t steps() const { return epochs_.empty() ? 0 : epochs_.size() - 1; }

  // `sealed` is the CLOCK_MONOTONIC time of the record's block.
  [[nodiscard]] Nanoseconds even_time(Nanoseconds time, Nanoseconds sealed) const {
    return steps() == 0 ? time : time + correction(time, sealed);
  }

  // Whether all times in the block's range are shifted alike.
  [[nodiscard]] bool is_uniform(const segment::BlockHeader& block) const;

 private:
  // A stretch between steps. Its bounds are the samples around it, in CLOCK_MONOTONIC.
  struct Epoch {
    Nanoseconds offset;
    Nanoseconds after;
    Nanoseconds before;
  };

  [[nodiscard]] Nanoseconds correction(Nanoseconds time, Nanoseconds sealed) const;

  std::vector<Epoch> epochs_;
  segment::ClockPair last_;
};

}  // namespace gputape
