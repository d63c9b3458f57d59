#pragma once

#include <string>

#include "tools/analysis/finding.hpp"
#include "tools/model/events.hpp"

namespace gputape {

// Finds kernels that cannot have taken as long as recorded.
class ImpossibleTimes {
 public:
  struct Stream {
    Place latest;  // The work that ends last, and how much later work has lain within it.
    uint32_t within_latest = 0;
    std::string latest_name;
  };

  void check(const WorkEvent& work, Stream& stream);
  // Empty if there is none.
  [[nodiscard]] std::string warning() const;

 private:
  Occasions impossible_;
  std::string worst_impossible_;
};

}  // namespace gputape
