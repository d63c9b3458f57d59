#pragma once

#include <vector>

#include "tools/model/launcher.hpp"

namespace gputape {

// A process's latest forward operators, for their backward ones to find.
class ForwardOperators {
 public:
  struct Forward {
    uint64_t sequence = 0;
    uint64_t thread = 0;
    uint32_t host_thread = 0;
    std::shared_ptr<const Site> site;
    uint64_t number = 0;  // Counts the process's forward operators from 1.
  };

  // Of those with one number, the last is the one that made the backward node.
  Forward& add(const Range& forward);
  // For that operator, or its backward one.
  Forward* find(const Range& range);

 private:
  Forward& slot_of(uint64_t thread, uint64_t sequence);

  // Each is made when first used, since a short trace needs few.
  std::vector<std::vector<Forward>> pages_;
  uint64_t count_ = 0;
};

}  // namespace gputape
