// Counters that are worked out from GPU work.
#pragma once

#include <algorithm>
#include <deque>
#include <queue>
#include <utility>

#include "tools/export/counters.hpp"

namespace gputape {

// The operations of one stream that are launched and have not started. They come in order of
// their start, which on a stream is the order of their launches.
class QueueDepth {
 public:
  explicit QueueDepth(Counter counter) : counter_(std::move(counter)) {}

  void add(Nanoseconds launched, Nanoseconds started) {
    remove_started(launched);
    starts_.push_back(started);
    counter_.set(std::min(launched, started), static_cast<double>(starts_.size()));
  }

  void finish() {
    remove_started(segment::kMaxTime);
    counter_.flush();
  }

 private:
  void remove_started(Nanoseconds by) {
    // Far more than any driver queues.
    constexpr size_t kMaxDepth = size_t{1} << 20;
    while (!starts_.empty() && (starts_.front() <= by || starts_.size() == kMaxDepth)) {
      counter_.set(starts_.front(), static_cast<double>(starts_.size() - 1));
      starts_.pop_front();
    }
  }

  Counter counter_;
  std::deque<Nanoseconds> starts_;
};

// The sum of the rates of the copies in flight. They come in order of their start.
class Bandwidth {
 public:
  explicit Bandwidth(Counter counter) : counter_(std::move(counter)) {}

  void add(Nanoseconds start, Nanoseconds end, double rate) {
    remove_ended(start);
    in_flight_.emplace(end, rate);
    counter_.set(start, total_ += rate);
  }

  void finish() {
    remove_ended(segment::kMaxTime);
    counter_.flush();
  }

 private:
  using EndAndRate = std::pair<Nanoseconds, double>;

  void remove_ended(Nanoseconds by) {
    for (; !in_flight_.empty() && in_flight_.top().first <= by; in_flight_.pop()) {
      // Exactly 0 at the end, whatever rounding has left.
      total_ = in_flight_.size() == 1 ? 0 : total_ - in_flight_.top().second;
      counter_.set(in_flight_.top().first, total_);
    }
  }

  Counter counter_;
  std::priority_queue<EndAndRate, std::vector<EndAndRate>, std::greater<>> in_flight_;
  double total_ = 0;
};

}  // namespace gputape
