#pragma once

#include <cstddef>
#include "common/settings.hpp"

namespace gputape {

// Shares out --memory-limit. Each share is a bound that is rarely reached, which leaves room for
// the block being built and for zstd.
class MemoryBudget {
 public:
  explicit MemoryBudget(uint64_t limit) : share_((limit - kCodeAndStacks) / kShares) {}

  // So many sixty-fourths, or as many as are left.
  size_t take(uint64_t shares) {
    shares = std::min(shares, left_);
    left_ -= shares;
    return shares * share_;
  }

 private:
  // Resident whatever the limit. The library's code is 1.4 MB of it, and the rest varies by 0.5 MB.
  static constexpr uint64_t kCodeAndStacks = 3'300'000;
  static_assert(kCodeAndStacks < kLeastMemoryLimit);
  static constexpr uint64_t kShares = 64;

  uint64_t share_;
  uint64_t left_ = kShares;
};

}  // namespace gputape
