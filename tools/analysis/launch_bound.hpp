#pragma once

#include "tools/analysis/finding.hpp"
#include "tools/analysis/gpu_time.hpp"

namespace gputape {

// Stretches in which the GPU finishes work faster than the host launches it.
class LaunchBound {
 public:
  void add_work(const WorkEvent& work, const GpuTime::Change& change, bool follows_sync);
  // It ends the stretch under way.
  Finding finding();

 private:
  struct Stretch {
    Place place;
    uint64_t operations = 0;
    Nanoseconds idle = 0;
  };

  void end_stretch();

  Stretch stretch_;
  Occasions stretches_;
  uint64_t operations_ = 0;
};

}  // namespace gputape
