#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tools/commands/incident_saver.hpp"
#include "tools/live/live_job.hpp"

namespace gputape {

// `watch --on-slow-step`: chooses the slow steps and hangs that are saved.
class FlightRecorder {
 public:
  struct Options {
    std::string recording;
    std::string output;
    double factor = 0;
    Nanoseconds interval = 0;
  };
  FlightRecorder(Options options, std::function<void(const std::string&)> say);

  void note_step(const live::LiveProcess& process, const live::LiveStep& step);
  // After each update of the job.
  void tend(const live::LiveJob& job);
  [[nodiscard]] bool is_saving() const { return saving_ || slow_step_; }

 private:
  std::optional<Incident> find_hang(const live::LiveJob& job);
  void go_on();

  const Options options_;
  const std::function<void(const std::string&)> say_;
  std::optional<Incident> slow_step_;  // The worst that waits to be saved.
  std::optional<IncidentSaver> saving_;
  Nanoseconds next_step_at_ = 0;  // These are monotonic times.
  Nanoseconds next_hang_at_ = 0;
  Nanoseconds work_seen_at_ = 0;
  Nanoseconds last_work_ = 0;
  bool has_saved_hang_ = false;
  Nanoseconds last_excess_ = 0;
  int64_t last_step_ = kNoStep;
  int64_t last_counted_ = kNoStep;
  uint64_t passed_over_ = 0;
};

}  // namespace gputape
