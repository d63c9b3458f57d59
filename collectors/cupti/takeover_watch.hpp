#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

namespace gputape::cupti {

// Notices a client that has replaced our buffer callbacks through dlsym, which CUPTI does not
// announce. The sign is that the job keeps launching while no buffer moves. Counting launches
// costs the job a callback each, so it is on only while no buffer moves.
class TakeoverWatch {
 public:
  explicit TakeoverWatch(std::function<void(bool)> switch_counting)
      : switch_counting_(std::move(switch_counting)) {}

  // For any thread. True if stop_counting_if_alive() should be called soon.
  bool note_buffer_moved() {
    ++moves_;
    return counting_;
  }
  void note_launch() { ++launches_; }

  // The rest is for one thread at a time.
  void stop_counting_if_alive() {
    if (moves_ != moves_at_last_check_) stop_counting();
  }

  // For any thread.
  void stop_counting() {
    if (counting_.exchange(false)) switch_counting_(false);
  }

  // To be called after each flush, with the size of the buffers that CUPTI still holds.
  bool taken_over(size_t lent_bytes, bool is_last_flush) {
    const uint64_t moves = moves_;
    const bool moved = std::exchange(moves_at_last_check_, moves) != moves;
    if (counting_ && !moved) {
      // Launches counted since the last check may be about to ask for their buffer.
      const uint64_t settled = std::exchange(launches_at_last_check_, launches_.load());
      const uint64_t launches = is_last_flush ? launches_at_last_check_ : settled;
      return launches > lent_bytes / kLeastBytesPerLaunch + kLaunchesInDoubt;
    }
    launches_ = launches_at_last_check_ = 0;
    if (moved && lent_bytes != 0) {
      stop_counting();
    } else if (!is_last_flush && !counting_.exchange(true)) {
      switch_counting_(true);
    }
    return false;
  }

 private:
  // A 40-byte call record, for which both the runtime and the driver may call back.
  static constexpr uint64_t kLeastBytesPerLaunch = 20;
  static constexpr uint64_t kLaunchesInDoubt = 8;

  std::function<void(bool)> switch_counting_;
  std::atomic<bool> counting_{false};
  std::atomic<uint64_t> moves_{0};
  std::atomic<uint64_t> launches_{0};
  uint64_t moves_at_last_check_ = 0;
  uint64_t launches_at_last_check_ = 0;
};

}  // namespace gputape::cupti
