#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include "collectors/steps/step_counter.hpp"
#include "inject/recorder/recorder.hpp"
#include "inject/windows/schedule.hpp"
#include "inject/windows/switcher.hpp"

namespace gputape {

// The schedule for any thread: it keeps the lock and the clock, puts each window in the facts, and
// has the switcher follow. Under its lock, only those of the facts and the counter choice are
// taken. NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final.
class Windows final : public steps::StepListener, Switcher::Planner {
 public:
  using Answer = Schedule::Answer;
  using Done = Schedule::Done;

  // `on_capture_done` must take no lock.
  Windows(Recorder& recorder, SourceLinks& links, const Settings& settings,
          std::function<void()> on_capture_done);

  // These two as the recording starts. The second throws std::system_error.
  void begin(const std::optional<Capture>& plan);
  void start_switcher(std::span<Source* const> sources) { switcher_.start(sources); }
  // The job has started a library that a source observes. Waits, within a bound, for that source.
  void let_sources_attach();

  // As Schedule has them. start() waits, within a bound, until the window is open.
  void start();
  void stop();
  // Call it before the step counter moves past the capture's first step, or that is missed.
  Answer request(Capture capture, const steps::StepCounter& steps);
  void cancel(const std::string& id);
  std::vector<Done> take_done(bool is_final);
  [[nodiscard]] bool has_capture() const { return has_capture_; }
  [[nodiscard]] const char* state();

  void on_step_began(uint64_t step, Nanoseconds time) override;
  void on_step_ended(uint64_t step, Nanoseconds time) override;
  void after_marker() override { await_sources(); }

 private:
  std::optional<Switcher::Orders> orders() override;
  int64_t report(const Switcher::Orders& carried_out,
                 const std::vector<uint64_t>& delivered) override;

  void change(const auto& body);
  void publish(Nanoseconds now);
  void await_sources();

  Recorder& recorder_;
  SourceLinks& links_;
  const Settings& settings_;
  const std::function<void()> on_capture_done_;
  Switcher switcher_{recorder_, *this};
  std::atomic<bool> follows_steps_{false};
  std::atomic<bool> has_capture_{false};
  std::atomic<uint64_t> awaited_turn_{0};  // After which the sources of all windows are on.

  std::mutex mutex_;
  Schedule schedule_;
  Demand demand_;
  bool is_windowed_ = false;
};

}  // namespace gputape
