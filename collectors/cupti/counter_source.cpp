#include "collectors/cupti/counter_source.hpp"

#include <unistd.h>

#include <cmath>
#include <cstdlib>

#include "collectors/cupti/pm_sampler.hpp"

namespace gputape::cupti {
namespace {

constexpr int64_t kReadInterval = 20 * kMillisecond;
constexpr int64_t kStopTimeout = 2 * kSecond;

std::string_view unit_of(std::string_view metric) {
  if (metric.find(".pct") != std::string_view::npos) return "%";
  if (metric.ends_with(".per_second")) return "a second";
  return metric.find("bytes") != std::string_view::npos ? "bytes" : "";
}

}  // namespace

// Exit handlers run in reverse order, so this stops the thread before NVIDIA's libraries destroy
// what they have made so far. They make more at each stage, and for each GPU.
void CounterSource::stop_first_at_exit(Stage reached, uint32_t device) {
  static std::atomic<CounterSource*> latest;
  static std::atomic<pid_t> owner;
  if (!stages_.insert({reached, device}).second) return;
  latest = this;
  owner = getpid();
  const int failed = std::atexit([] {
    if (owner == getpid()) latest.load()->stop_and_wait();
  });
  if (failed != 0) throw std::bad_alloc();
}

void CounterSource::warn(const std::exception& error) {
  context_.host.warn(std::string("hardware counters are not recorded: ") + error.what(), false,
                     Topic::Counters);
}

// The GPU may still be at a window's work when the window has closed.
void CounterSource::switch_to(Demand demand) {
  const bool is_wanted = demand.with_run_out.has(Traced::Counters);
  if (is_wanted_.exchange(is_wanted) != is_wanted) {
    if (is_wanted) has_had_window_ = true;
    wakeup_.notify();
  }
  if (has_tried_ || gpu_.part() == nullptr ||
      !(is_wanted || context_.settings.trace.has(Traced::Counters)))
    return;
  has_tried_ = true;
  // Before is_stopped_ is read, as stop_and_wait() reads this after that is set.
  is_running_ = true;
  try {
    const auto api = std::make_shared<PmApi>(gpu_.library());
    context_.host.start_thread("gputape-counter", "hardware counters have stopped", [this, api] {
      const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> until_end(
          &is_running_, [](std::atomic<bool>* is_running) { *is_running = false; });
      stop_first_at_exit(Stage::Loaded, 0);
      run(*api);
    });
  } catch (const std::runtime_error& error) {
    is_running_ = false;
    warn(error);
  }
}

void CounterSource::run(const PmApi& api) {
  for (bool is_early = true; !is_stopped_;) {
    const bool is_wanted = is_wanted_;
    if (!is_wanted) end_window(api);
    if (!is_wanted && !is_early) {
      wakeup_.wait();
      continue;
    }
    if (CounterChoice choice = context_.links.counter_choice(); choice != choice_) {
      stop_all(api);
      gpus_.clear();
      choice_ = std::move(choice);
    }
    const std::vector<Device> in_use = context_.host.gpus_in_use();
    // They would otherwise be known only after --flush-interval.
    if (in_use.empty()) gpu_.request_flush();
    for (const Device& gpu : in_use) {
      const bool is_chosen = !is_stopped_ && choice_.device.value_or(gpu.id) == gpu.id;
      if (is_wanted) {
        tend(api, gpu.id, is_chosen);
      } else if (is_chosen) {
        prepare_early(api, gpu.id);
      }
    }
    is_early = is_early && in_use.empty();
    wakeup_.wait_until(monotonic_now() + kReadInterval);
  }
  end_window(api);
}

// The first window may be shorter than the preparation. A failure is told of when that opens.
void CounterSource::prepare_early(const PmApi& api, uint32_t device) {
  try {
    gpus_[device].sampler = std::make_shared<PmSampler>(api, device, choice_.metrics);
    stop_first_at_exit(Stage::Prepared, device);
  } catch (const std::runtime_error&) {
    gpus_.erase(device);
  }
}

void CounterSource::stop_all(const PmApi& api) {
  for (const auto& [device, gpu] : gpus_) tend(api, device, false);
}

void CounterSource::end_window(const PmApi& api) {
  stop_all(api);
  // A window that has opened meanwhile is judged at its own end.
  if (is_wanted_ && !is_stopped_) return;
  if (!has_had_window_.exchange(false) || std::exchange(is_accounted_for_, false) ||
      context_.host.gpus_in_use().empty())
    return;
  context_.host.warn(
      "a window has no hardware counters, as no sample with a sound time was taken in it; make it "
      "longer, and see that CUPTI_PM_SAMPLING_DEVICE_ID names a GPU in use, if it is set",
      false, Topic::Counters);
}

// A GPU that another tool had may be free by the next window.
void CounterSource::tend(const PmApi& api, uint32_t device, bool is_wanted) {
  Gpu& gpu = gpus_[device];
  gpu.has_failed = gpu.has_failed && is_wanted;
  if (gpu.has_failed) return;
  try {
    if (gpu.sampler && gpu.sampler->is_running()) {
      const Nanoseconds offset = context_.host.clock() == CLOCK_REALTIME
                                     ? 0
                                     : context_.host.now() - read_clock(CLOCK_REALTIME);
      const auto on_sample = [&](Timed times, std::vector<double> values) {
        is_accounted_for_ = true;
        stop_first_at_exit(Stage::Evaluated, device);
        keep({{times.start + offset, times.end + offset}, device, gpu.names, std::move(values)});
      };
      if (!(is_wanted ? gpu.sampler->read(on_sample) : gpu.sampler->stop(on_sample)))
        context_.host.losses().add(LossReason::CounterOverflow, 1);
      if (const uint64_t left_out = gpu.sampler->take_count_left_out(); left_out != 0) {
        context_.host.losses().add(LossReason::CounterMistimed, left_out);
        context_.host.warn(
            "some samples of hardware counters are left out, as their times cannot be true; a "
            "newer CUPTI may give them all",
            false, Topic::Counters);
      }
      context_.host.wake();
    } else if (is_wanted) {
      if (!gpu.sampler) gpu.sampler = std::make_shared<PmSampler>(api, device, choice_.metrics);
      stop_first_at_exit(Stage::Prepared, device);
      gpu.names = std::make_shared<std::vector<std::string>>(gpu.sampler->metrics());
      if (!is_stopped_) gpu.sampler->start();
      stop_first_at_exit(Stage::Started, device);
    }
  } catch (const std::runtime_error& error) {
    gpu = {nullptr, nullptr, true};
    is_accounted_for_ = true;
    warn(error);
  }
}

void CounterSource::keep(Sample sample) {
  const size_t size = 2 * sizeof sample + sample.values.size() * sizeof(double);
  const std::lock_guard lock(mutex_);
  if (samples_.size() * size < memory_budget_) {
    samples_.push_back(std::move(sample));
  } else {
    context_.host.losses().add(LossReason::MemoryLimit, sample.values.size(), sample.times);
  }
}

bool CounterSource::drain(RecordSink& sink) {
  std::vector<Sample> samples;
  {
    const std::lock_guard lock(mutex_);
    samples.swap(samples_);
  }
  for (const Sample& sample : samples) {
    for (size_t index = 0; index < sample.values.size(); ++index) {
      const std::string_view name = (*sample.names)[index];
      // A float has digits enough, and takes half the room.
      const auto value = static_cast<float>(sample.values[index]);
      if (std::isfinite(value))
        sink.add(CounterSample{sample.times, name, unit_of(name), sample.device, value});
    }
  }
  return false;
}

void CounterSource::request_stop() {
  is_stopped_ = true;
  wakeup_.notify();
}

void CounterSource::stop_and_wait() {
  request_stop();
  if (!is_stuck_ && !wait_for(kStopTimeout, [&] { return !is_running_; })) is_stuck_ = true;
}

}  // namespace gputape::cupti
