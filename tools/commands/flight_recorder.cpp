#include "tools/commands/flight_recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "common/clock.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

// Before the slow one, so that `summary` knows what is usual.
constexpr int64_t kStepsCompared = 12;
constexpr Nanoseconds kShortestHang = 10 * kSecond;
constexpr double kStepsInHang = 5;

}  // namespace

FlightRecorder::FlightRecorder(Options options, std::function<void(const std::string&)> say)
    : options_(std::move(options)), say_(std::move(say)) {
  std::error_code error;
  std::filesystem::create_directories(options_.output, error);
  if (error) throw std::system_error(error, "cannot make the folder " + options_.output);
}

// Within the interval only a far worse step is saved, so that jitter cannot hide a real stall.
void FlightRecorder::note_step(const live::LiveProcess& process, const live::LiveStep& step) {
  if (step.usual == 0 ||
      static_cast<double>(step.pace) <= options_.factor * static_cast<double>(step.usual))
    return;
  const Nanoseconds excess = step.pace - step.usual;
  const bool is_early = monotonic_now() < next_step_at_;
  // The other ranks are slow in the same step.
  if (is_early && step.number == last_step_) return;
  if (std::exchange(last_counted_, std::max(last_counted_, step.number)) < step.number)
    ++passed_over_;
  if ((is_early && excess < 4 * last_excess_) || (slow_step_ && excess <= slow_step_->excess))
    return;
  last_step_ = step.number;
  const auto steps_from = [&](int64_t before) {
    return fmt::format("{}:{}", std::max<int64_t>(1, step.number - before), step.number + 2);
  };
  slow_step_ = {fmt::format("step-{}", step.number),
                fmt::format("step {} took {} on {}, where {} is usual", step.number,
                            duration_text(step.pace), process.name, duration_text(step.usual)),
                process.id,
                process.rank,
                excess,
                "--steps",
                steps_from(1),
                steps_from(kStepsCompared)};
}

// By --hang-timeout, or because a job that makes steps has had no GPU work for many of them.
std::optional<Incident> FlightRecorder::find_hang(const live::LiveJob& job) {
  const live::LiveProcess* stuck = nullptr;
  Nanoseconds step_time = 0;
  for (const live::LiveProcess* process : job.shown()) {
    if (process->last_work > last_work_ || !process->is_recording) {
      last_work_ = std::max(last_work_, process->last_work);
      work_seen_at_ = monotonic_now();
    }
    if (!process->ending.empty() || process->last_work == 0) continue;
    step_time = std::max(step_time, process->steps.median());
    if (stuck == nullptr || (process->stalled_since != 0 && stuck->stalled_since == 0))
      stuck = process;
  }
  const Nanoseconds silence = monotonic_now() - work_seen_at_;
  const bool is_silent = step_time != 0 && silence >= kShortestHang &&
                         static_cast<double>(silence) >=
                             kStepsInHang * options_.factor * static_cast<double>(step_time);
  if (stuck == nullptr || (stuck->stalled_since == 0 && !is_silent)) {
    has_saved_hang_ = false;
    return std::nullopt;
  }
  if (has_saved_hang_ || monotonic_now() < next_hang_at_) return std::nullopt;
  has_saved_hang_ = true;
  const Nanoseconds age = std::max(silence, read_clock(CLOCK_REALTIME) - stuck->last_work);
  const std::string range =
      fmt::format("-{}ms:", (age + std::max(2 * step_time, kSecond)) / kMillisecond);
  return Incident{
      "hang",
      fmt::format("no GPU work has finished on {} for {}", stuck->name, duration_text(age)),
      stuck->id,
      stuck->rank,
      0,
      "--time",
      range,
      range,
      stuck->stalled_since != 0};
}

void FlightRecorder::go_on() {
  const std::optional<std::string> outcome = saving_ ? saving_->go_on() : std::nullopt;
  if (!outcome) return;
  const uint64_t others = std::exchange(passed_over_, 0);
  say_(*outcome +
       (others == 0 ? "" : fmt::format(" ({} not saved)", counted(others, "other slow step"))));
  saving_.reset();
}

void FlightRecorder::tend(const live::LiveJob& job) {
  try {
    if (saving_) return go_on();
    if (std::optional<Incident> hang = find_hang(job)) {
      next_hang_at_ = monotonic_now() + options_.interval;
      saving_.emplace(std::move(*hang), job, options_.recording, options_.output);
    } else if (slow_step_) {
      next_step_at_ = monotonic_now() + options_.interval;
      last_excess_ = slow_step_->excess;
      passed_over_ -= std::min<uint64_t>(1, passed_over_);
      saving_.emplace(*std::exchange(slow_step_, std::nullopt), job, options_.recording,
                      options_.output);
    }
    go_on();
  } catch (const std::runtime_error& error) {
    saving_.reset();
    say_(std::string("warning: a slow step or hang was not saved: ") + error.what());
  }
}

}  // namespace gputape
