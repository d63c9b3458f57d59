#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "collectors/core/launch_context.hpp"
#include "collectors/core/source.hpp"
#include "collectors/steps/optimizer_cycle.hpp"

namespace gputape::steps {

// Called in order, mostly on the job's threads. A time may lie a little in the past.
class StepListener {
 public:
  // The step is under way, or with a time of 0 is the next to begin.
  virtual void on_step_began(uint64_t step, Nanoseconds time) = 0;
  virtual void on_step_ended(uint64_t step, Nanoseconds time) = 0;
  // After each of the job's markers, with no lock held.
  virtual void after_marker() = 0;

 protected:
  ~StepListener() = default;
};

// Cuts the run into steps, by the best kind of marker that the job has.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final.
class StepCounter final : public Source, public StepMarkers {
 public:
  // `chosen` is --step-on.
  StepCounter(SourceHost& host, SourceLinks& links, StepListener& listener, bool is_on,
              std::string chosen);

  // Step 0 begins.
  void start();

  StepRole range_began(std::string_view name) noexcept override;
  StepRole role_of_region(OptimizerSearch search) noexcept override;
  void range_ended(StepRole role, std::string_view name) noexcept override;
  bool started(std::string_view name) noexcept override {
    return is_chosen(name) && range_began(name) == StepRole::Chosen;
  }
  void marked(std::string_view name) noexcept override;
  void gradient_scale_updated() noexcept override;
  void replay_began(const CapturedMarkers& markers) noexcept override;
  void replay_ended(const CapturedMarkers& markers) noexcept override;
  // gputape_step().
  void end_step(std::string_view label) noexcept;

  [[nodiscard]] bool has_steps() const { return has_steps_; }
  [[nodiscard]] bool needs_operators() const override;
  [[nodiscard]] uint64_t current_step() const { return current_; }
  // The first that has certainly not begun.
  [[nodiscard]] uint64_t next_step() const { return next_; }
  // Of the latest that ended, or 0.
  [[nodiscard]] Nanoseconds step_duration() const { return duration_; }

  bool drain(RecordSink& sink) override;
  void complete_block(segment::BlockEncoder& encoder) override;
  void request_stop() override;

 private:
  struct Step {
    uint64_t number = 0;
    Timed times;
    std::string label;
    uint32_t thread = 0;
    bool is_untraced = false;
  };

  void under_lock(const auto& body) noexcept;
  [[nodiscard]] bool is_chosen(std::string_view name) const;
  void begin_chosen_range(const char* label) noexcept;
  void pass_chosen_mark() noexcept;
  void optimizer_stepped(uint64_t optimizer) noexcept;
  void end_optimizer_cycle();
  void begin(Nanoseconds time);
  void end(Nanoseconds time, std::string_view label = {});
  [[nodiscard]] static Range to_record(const Step& step, std::string& name);

  SourceHost& host_;
  SourceLinks& links_;
  StepListener& listener_;
  const std::string chosen_;
  std::atomic<bool> is_on_;
  const int64_t made_at_;
  std::atomic<bool> has_operator_markers_{false};
  std::atomic<bool> has_explicit_steps_{false};
  std::atomic<bool> has_steps_{false};
  std::atomic<uint64_t> current_{0};
  std::atomic<uint64_t> next_{1};
  std::atomic<Nanoseconds> start_{0};  // 0 between steps.
  std::atomic<Nanoseconds> duration_{0};
  std::atomic<uint32_t> thread_{0};  // That gave the latest marker.

  std::mutex mutex_;
  uint32_t open_chosen_ranges_ = 0;
  const char* chosen_label_ = "";
  bool is_in_profiler_step_ = false;
  bool profiler_step_has_optimizer_ = false;
  Nanoseconds profiler_step_ended_ = 0;  // It counts only once another follows.
  OptimizerCycle cycle_;

  // Apart, so that the encoding thread never waits for a thread of the job that is in a marker.
  std::mutex ended_mutex_;
  std::vector<Step> ended_;
};

}  // namespace gputape::steps
