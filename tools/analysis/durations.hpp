#pragma once

#include <map>
#include <utility>
#include <vector>

#include "tools/analysis/finding.hpp"

namespace gputape {

inline Nanoseconds duration_of(const Place& place) { return place.times.end - place.times.start; }

// The least duration that Durations takes for the same.
Nanoseconds bin_of(Nanoseconds duration);

// Durations, in bounded memory.
class Durations {
 public:
  void add(const Place& place);
  // Within 0.1%, and always a real one. There must be one.
  [[nodiscard]] Nanoseconds quantile(double share) const;
  // How many are above the limit, and their sum.
  [[nodiscard]] std::pair<uint64_t, Nanoseconds> above(Nanoseconds limit) const;

  uint64_t count = 0;
  Nanoseconds total = 0;
  std::vector<Place> slowest;  // The first is the slowest.

 private:
  struct Bin {
    uint64_t count = 0;
    Nanoseconds total = 0;
    Nanoseconds example = 0;
  };
  std::map<Nanoseconds, Bin> bins_;
};

}  // namespace gputape
