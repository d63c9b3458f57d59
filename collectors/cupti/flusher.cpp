#include "collectors/cupti/flusher.hpp"

namespace gputape::cupti {
namespace {

// A job may exit because its GPU hangs.
constexpr int64_t kFlushTimeout = 2 * kSecond;
// Another client's start fails unless we have left by then.
constexpr int64_t kReleaseTimeout = 10 * kSecond;
// Buffers can arrive after the flush that asked for them has returned.
constexpr int64_t kLateDeliveryTimeout = kSecond;
constexpr int64_t kLastWorkTimeout = 100 * kMillisecond;
constexpr int64_t kSweepTimeout = 200 * kMillisecond;
constexpr int64_t kSwitchTimeout = kSecond;

}  // namespace

void Flusher::start() {
  check_for_takeover(false);
  parts_.host.start_thread("gputape-flush", "GPU work is no longer recorded", [this] {
    try {
      serve_requests();
    } catch (...) {
      has_ended_ = true;
      throw;
    }
    has_ended_ = true;
  });
}

void Flusher::request(Task task) {
  if (task == Sweep) awaits_sweep_ = true;
  tasks_ |= task;
  ++requested_;
  wakeup_.notify();
}

bool Flusher::request_and_wait(Task task) {
  request(task);
  const uint64_t requested = requested_;
  return wait_for(task == Release ? kReleaseTimeout : kFlushTimeout,
                  [&] { return has_ended_ || served_ >= requested; });
}

void Flusher::settle_sweep() {
  wait_for(kSweepTimeout,
           [&] { return !awaits_sweep_ || parts_.state != SessionState::Recording; });
  awaits_sweep_ = false;
}

void Flusher::serve_requests() {
  while (parts_.state != SessionState::Ended) {
    wakeup_.wait();
    const uint64_t requested = requested_;
    const uint32_t tasks = tasks_.exchange(0);
    if ((tasks & Release) != 0) release();
    if (parts_.state == SessionState::Recording) serve(tasks);
    if ((tasks & FlushForExit) != 0) parts_.state = SessionState::Ended;
    served_ = requested;
    if (tasks != 0) parts_.host.wake();
  }
}

void Flusher::serve(uint32_t tasks) {
  parts_.takeover.stop_counting_if_alive();
  if ((tasks & Sweep) != 0) {
    if (awaits_sweep_) flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    awaits_sweep_ = false;
  }
  if ((tasks & FlushForExit) != 0) {
    keep_switcher_out();
    flush_everything();
    if (parts_.pool.lent().buffers == 0) check_for_takeover(true);
  } else if ((tasks & Rescue) != 0) {
    flush_everything();
  } else if ((tasks & Flush) != 0 &&
             (!parts_.collected.load().empty() || parts_.call_pause.is_open() ||
              (parts_.settings.trace.has_any(kOfDevice) && parts_.host.gpus_in_use().empty()))) {
    flush(0);
    check_for_takeover(false);
  }
}

void Flusher::keep_switcher_out() {
  parts_.is_leaving = true;
  wait_for(kSwitchTimeout, [&] { return !parts_.is_switching; });
}

void Flusher::flush(uint32_t flags) {
  const bool is_forced = flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
  if (is_forced) parts_.last_forced_serial = UINT64_MAX;
  const CUptiResult result = parts_.api.flush_all(flags);
  if (is_forced) parts_.last_forced_serial = parts_.pool.last_serial();
  // Before 12.2 this is the only sign of a fatal error.
  if (result == CUPTI_ERROR_NOT_INITIALIZED)
    return parts_.note_failure(parts_.api.result_name(result));
  size_t dropped = 0;
  if (parts_.api.dropped_records != nullptr &&
      parts_.api.dropped_records(nullptr, 0, &dropped) == CUPTI_SUCCESS) {
    const Nanoseconds now = parts_.host.now();
    parts_.host.losses().add(LossReason::DroppedByCupti, dropped, {now, now});
  }
}

// Unfinished records come without their end and never come again, so this is only for the last.
void Flusher::flush_everything() {
  const uint64_t serial = parts_.pool.last_serial();
  flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (wait_for(kLateDeliveryTimeout, [&] { return parts_.pool.lent(serial).buffers == 0; })) return;
  if (const size_t unreturned = parts_.pool.lent(serial).buffers; unreturned != 0) {
    parts_.host.losses().add(LossReason::UnreturnedBuffer, unreturned);
    parts_.host.warn(
        "some GPU records are missing: CUPTI did not return their buffers, most likely "
        "because the program started a CUPTI client of its own; run without that client",
        true);
  }
}

void Flusher::check_for_takeover(bool is_last_flush) {
  // With no call records, a launch into a graph capture would rightly move no buffer.
  if (!parts_.is_switching && parts_.collected.load().has(Traced::Api) &&
      parts_.takeover.taken_over(parts_.pool.lent().bytes, is_last_flush))
    yield_to_rival();
}

// The activity kinds are the other client's now, so they stay as they are.
void Flusher::yield_to_rival() {
  parts_.state = SessionState::TakenOver;
  parts_.takeover.stop_counting();
  parts_.switches.withdraw_promise_of_zeroed_buffers();
  parts_.host.losses().add(LossReason::UnreturnedBuffer, parts_.pool.lent().buffers);
  parts_.host.warn(
      "GPU work is no longer recorded: the program has started a CUPTI client of its own, "
      "which took over unannounced; run without that client to record it all",
      true);
}

void Flusher::release() {
  keep_switcher_out();
  const SessionState before = parts_.state;
  if (before == SessionState::Recording) {
    // Work in flight gets a moment to finish, since disabling its kind can strand its record.
    const uint64_t serial = parts_.pool.last_serial();
    wait_for(kLastWorkTimeout, [&] {
      flush(0);
      return parts_.pool.lent(serial).buffers == 0;
    });
    parts_.switches.disable_all_but({}, false);
    flush_everything();
    parts_.switches.restore_attributes();
  }
  if (before != SessionState::Ended) parts_.api.unsubscribe(parts_.subscriber);
  parts_.graphs.abandon_captures();
  parts_.state = SessionState::Ended;
}

}  // namespace gputape::cupti
