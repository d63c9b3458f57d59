#include "tools/model/recent_calls.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace gputape {

// Folding spreads IDs that rise in strides of 16 or more, and keeps neighbours near in memory.
uint64_t& RecentCalls::Ring::newest_with(int64_t correlation) {
  const auto id = static_cast<uint64_t>(correlation);
  const int bits = std::countr_zero(newest_.size());
  return newest_[(id ^ id >> bits ^ id >> 2 * bits) & (newest_.size() - 1)];
}

void RecentCalls::Ring::link(uint64_t serial, int64_t correlation) {
  older_[serial & (capacity_ - 1)] = std::exchange(newest_with(correlation), serial + 1);
}

// The index grows with the ring, so that a small recording stays cheap. Each growth copies and
// links every call again, so there are few.
void RecentCalls::Ring::grow() {
  const size_t size = std::min<size_t>(capacity_, std::max<size_t>(256, count_ * 8));
  calls_.reserve(size);
  older_.resize(size);
  newest_.assign(size, 0);
  for (uint64_t serial = 0; serial < count_; ++serial) link(serial, calls_[serial].correlation);
}

RecentCall& RecentCalls::Ring::add(RecentCall&& call) {
  if (count_ < capacity_ && count_ == newest_.size()) grow();
  const uint64_t serial = count_++;
  link(serial, call.correlation);
  if (serial < capacity_) return calls_.emplace_back(std::move(call));
  // A full ring is larger than the processor's cache.
  constexpr uint64_t kAhead = 16;
  const RecentCall& soon = calls_[(serial + kAhead) & (capacity_ - 1)];
  __builtin_prefetch(&soon.start, 1);
  __builtin_prefetch(&soon.has_work, 1);
  // IDs rise in uneven strides, mostly of less than three cache lines of the index.
  for (const int64_t ahead : {128, 136, 144})
    __builtin_prefetch(&newest_with(call.correlation + ahead), 1);
  return calls_[serial & (capacity_ - 1)] = std::move(call);
}

void RecentCalls::Ring::improve(RecentCall*& best, int64_t correlation, Nanoseconds time) {
  // Real IDs spread evenly, and leave chains of a few.
  constexpr int kLongestChain = 256;
  if (count_ == 0) return;
  uint64_t next = newest_with(correlation);
  for (int step = 0; next != 0 && count_ - next < capacity_ && step < kLongestChain; ++step) {
    const size_t at = (next - 1) & (capacity_ - 1);
    RecentCall& call = calls_[at];
    if (call.correlation == correlation) {
      if (best == nullptr || std::abs(call.start - time) < std::abs(best->start - time))
        best = &call;
      if (call.start <= time) return;
    }
    next = older_[at];
  }
}

RecentCall* RecentCalls::find_unwrapped(int64_t correlation, Nanoseconds time) {
  RecentCall* best = nullptr;
  launches_.improve(best, correlation, time);
  if (best != nullptr) return best;
  others_.improve(best, correlation, time);
  overdue_.improve(best, correlation, time);
  return best;
}

// IDs of calls that start at about the same time are a little out of order. For those, the rings
// can tell whether the ID has been used.
uint32_t RecentCalls::epoch_of(const RecentCall& call) {
  constexpr uint32_t kDisorder = uint32_t{1} << 15;
  const auto id = static_cast<uint32_t>(call.correlation);
  if (id <= highest_in_epoch_) {
    const RecentCall* twin = find_unwrapped(call.correlation, call.start);
    if (highest_in_epoch_ - id > kDisorder || (twin != nullptr && twin->epoch == epoch_)) {
      ++epoch_;
      highest_in_epoch_ = 0;
    }
  }
  highest_in_epoch_ = std::max(highest_in_epoch_, id);
  return epoch_;
}

RecentCall& RecentCalls::add(RecentCall&& call) {
  call.epoch = epoch_of(call);
  Ring& ring = call.traits.has_gpu_side() ? launches_ : others_;
  RecentCall* oldest = ring.oldest();
  const bool is_overdue = &ring == &launches_ && oldest != nullptr && !oldest->has_work &&
                          !oldest->is_by_capturing_thread;
  call.slot = slot_in(is_overdue ? overdue_ : ring);
  if (is_overdue) overdue_.add(std::move(*oldest));
  return ring.add(std::move(call));
}

}  // namespace gputape
