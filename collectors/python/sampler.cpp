#include "collectors/python/sampler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "collectors/core/descriptors.hpp"
#include "collectors/core/sanitizers.hpp"
#include "collectors/core/standard_error.hpp"
#include "collectors/core/threads.hpp"
#include "collectors/python/layout_check.hpp"

namespace gputape::python {
namespace {

// A thread that waits for the GIL wakes every 5 ms. At a multiple of that, the two timers fall into
// step, and it is seen running each time.
constexpr Nanoseconds kStalledInterval = 11'300 * kMicrosecond;
constexpr Nanoseconds kFlowingInterval = 20 * kMillisecond;
// For a thread that has long been in one place, as that of an idle server is.
constexpr Nanoseconds kRestingInterval = 48'700 * kMicrosecond;
constexpr Nanoseconds kSparseInterval = 100 * kMillisecond;
constexpr Nanoseconds kLongestUnwritten = 250 * kMillisecond;
// A loop that launches work runs an operator at least this often.
constexpr Nanoseconds kLongestTimePerOperator = 250 * kMicrosecond;
// It sleeps for at least so many times the processor time that it uses. It may save some up for a
// stack that it has not seen before.
constexpr int64_t kLeastSleepRatio = 60;
constexpr Nanoseconds kMostCredit = 5 * kMillisecond;

}  // namespace

void Sampler::switch_to(Demand demand) {
  const bool is_wanted = demand.in_windows.has(Traced::Samples);
  if (is_on_.exchange(is_wanted) != is_wanted) wakeup_.notify();
  const Api* api = python_.api();
  if (!is_wanted || api == nullptr || job_has_thread_sanitizer() || std::exchange(has_tried_, true))
    return;
  try {
    const Layout& layout = layout_for(*api);
    context_.host.start_thread("gputape-sample", "stacks are no longer sampled",
                               [this, api, &layout] { run(*api, layout); });
  } catch (const std::runtime_error& error) {
    if (python_.has_warned_of_layout()) return;
    context_.host.warn(
        std::string("stalls will not be named by their Python stack: ") + error.what(), false,
        Topic::Samples);
  }
}

bool Sampler::drain(RecordSink& sink) {
  records_.drain(sink);
  return false;
}

void Sampler::request_stop() {
  is_stopped_ = true;
  wakeup_.notify();
}

void Sampler::run(const Api& api, const Layout& layout) {
  const bool is_apart = use_own_descriptors();
  // process_vm_readv would do too, but some seccomp filters kill whoever calls it.
  const int memory = is_apart ? open("/proc/self/mem", O_RDONLY | O_CLOEXEC) : -1;
  if (memory < 0) {
    return context_.host.warn(
        "stalls will not be named by their Python stack: " +
            (is_apart ? "/proc/self/mem cannot be opened (" +
                            std::generic_category().message(errno) + ")"
                      : "the kernel gives no thread descriptors of its own, as Linux 5.9 does") +
            "; allow that, or use --trace -samples",
        false, Topic::Samples);
  }
  if (has_standard_error()) close(STDERR_FILENO);
  Readers readers{{api, layout, RemoteMemory(memory)}, {api, layout, RemoteMemory(memory)}};
  auto& slots = context_.links.launching_threads.slots;
  std::vector<Watch> watches(slots.size());
  Nanoseconds before = context_.host.now();
  for (int64_t used_before = 0, credit = 0; !is_stopped_;) {
    const Timed tick{before, context_.host.now()};
    before = tick.end;
    Nanoseconds interval = kRestingInterval;
    for (size_t index = 0; index < slots.size() && tick.end > tick.start; ++index) {
      if (slots[index].thread == 0) continue;
      const Nanoseconds stalled = look_at(slots[index], watches[index], readers, tick);
      if (stalled < kSecond)
        interval = std::min(interval, stalled < 0 ? kFlowingInterval : kStalledInterval);
    }
    const int64_t used = read_clock(CLOCK_THREAD_CPUTIME_ID);
    credit = std::min(kMostCredit, credit + (tick.end - tick.start) / kLeastSleepRatio) -
             (used - std::exchange(used_before, used));
    wakeup_.wait_until(monotonic_now() + std::max(interval, -credit * kLeastSleepRatio));
    if (is_on_) continue;
    for (Watch& watch : watches) write(watch, false), watch.thread = 0;
    while (!is_on_ && !is_stopped_) wakeup_.wait();
    before = context_.host.now();
  }
}

Sampler::Sample Sampler::take_sample(const void* state, Watch& watch, Readers& readers,
                                     bool has_moved) const {
  const ThreadProbe::Activity activity = watch.probe->activity();
  Sample sample{
      has_moved || watch.last.stack.empty() || watch.unwritten.start == watch.unwritten.end
          ? readers.frames.stack_of(state)
          : watch.last.stack,
      activity.state};
  sample.is_unobserved = context_.links.skips_operators;
  // It wakes to ask for the GIL again, and on a crowded host may then wait for a processor.
  const bool may_still_wait = activity.state == ThreadState::Running && !has_moved &&
                              watch.last.state == ThreadState::WaitingForGil;
  if (!may_still_wait) watch.futex = activity.futex;
  const auto holder = readers.gil.holder(watch.futex, state);
  if (holder && (!may_still_wait || holder->state != nullptr)) {
    sample.state = ThreadState::WaitingForGil;
    sample.gil_holder = holder->thread;
    if (holder->state != nullptr) sample.gil_holders_stack = readers.frames.stack_of(holder->state);
  }
  return sample;
}

Nanoseconds Sampler::look_at(LaunchingThreads::Slot& slot, Watch& watch, Readers& readers,
                             Timed tick) {
  if (const uint32_t thread = slot.thread; watch.thread != thread) {
    write(watch, false);
    watch.thread = thread;
    watch.probe.emplace(watch.thread);
    watch.sparse_since = tick.start;
    watch.stalled_since = 0;
  }
  const void* state = slot.python_state;
  const Nanoseconds length = tick.end - tick.start;
  // The kernel counts a wait only once it is over.
  if (const Nanoseconds waited = watch.probe->take_time_waited();
      waited > std::max(kMillisecond, length / 10)) {
    StackSample starved;
    static_cast<Timed&>(starved) = {tick.start - waited, tick.end};
    starved.thread = watch.thread;
    starved.state = ThreadState::Runnable;
    starved.waited = waited;
    records_.add(starved);
  }
  const uint32_t count = slot.operators.load(std::memory_order_relaxed);
  const uint32_t operators = count - std::exchange(watch.operators, count);
  if (operators > length / kLongestTimePerOperator) {
    // A stall has ended somewhere in this tick.
    if (std::exchange(watch.stalled_since, 0) != 0)
      watch.unwritten.end = watch.sparse_since = tick.end;
    write(watch, false);
    if (tick.end - watch.sparse_since < kSparseInterval) return -1;
    watch.last = take_sample(state, watch, readers, true);
    watch.unwritten = {std::exchange(watch.sparse_since, tick.end), tick.end};
    write(watch, true);
    return -1;
  }

  const uint64_t position = readers.frames.position_of(state);
  const bool has_moved = std::exchange(watch.position, position) != position || operators != 0;
  const bool begins = watch.stalled_since == 0;
  Sample sample = take_sample(state, watch, readers, has_moved || begins);
  if (sample.state == ThreadState::Unknown && has_thread_ended(watch.thread)) {
    write(watch, false);
    uint32_t ended = watch.thread;
    slot.thread.compare_exchange_strong(ended, 0);
    return kSecond;
  }
  if (begins || has_moved) watch.stalled_since = tick.start;
  // A stack that changed under us is taken to be the one before.
  if (begins || (!sample.stack.empty() && sample != watch.last)) {
    if (!begins) watch.unwritten.end = tick.start + length / 2;
    write(watch, false);
    watch.last = std::move(sample);
    // The stall began somewhere in the tick before.
    if (begins) watch.unwritten.start = tick.start - kFlowingInterval;
  }
  watch.unwritten.end = tick.end;
  if (tick.end - watch.unwritten.start > kLongestUnwritten) write(watch, false);
  return tick.end - watch.stalled_since;
}

void Sampler::write(Watch& watch, bool is_sparse) {
  const Sample& last = watch.last;
  if (watch.unwritten.end > watch.unwritten.start && !last.stack.empty())
    records_.add(StackSample{watch.unwritten, watch.thread, last.stack, last.state, last.gil_holder,
                             last.gil_holders_stack, 0, is_sparse || last.is_unobserved});
  watch.unwritten.start = watch.unwritten.end;
}

}  // namespace gputape::python
