#pragma once

#include <cstdint>
#include <ctime>

#include "common/units.hpp"

namespace gputape {

inline int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

inline int64_t monotonic_now() { return read_clock(CLOCK_MONOTONIC); }

inline timespec to_timespec(int64_t nanoseconds) {
  return {.tv_sec = nanoseconds / kSecond, .tv_nsec = nanoseconds % kSecond};
}

// Polls, and takes no lock: exit() may call it from a signal handler. False if the time ran out.
bool wait_for(int64_t timeout, auto condition) {
  const int64_t deadline = monotonic_now() + timeout;
  while (!condition()) {
    if (monotonic_now() >= deadline) return false;
    const timespec pause = to_timespec(200 * kMicrosecond);
    nanosleep(&pause, nullptr);
  }
  return true;
}

}  // namespace gputape
