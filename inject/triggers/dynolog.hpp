#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "collectors/core/wakeup.hpp"
#include "inject/triggers/control.hpp"

namespace gputape {

// Polls dynolog for the requests of `dyno gputrace`, as Kineto does, on a thread of its own.
class DynologClient {
 public:
  // Call it on a thread of the job, since it reads the environment.
  DynologClient(Recorder& recorder, Windows& windows, const steps::StepCounter& steps,
                const Control& control);

  void start();
  // These two for the exit, so that the daemon's last reply finds our address still bound.
  void stop_asking();
  void await_end() const;

 private:
  void run();
  void take(const std::string& text);

  Recorder& recorder_;
  Windows& windows_;
  const steps::StepCounter& steps_;
  const Control& control_;
  const std::string socket_folder_;  // Empty for the abstract namespace.
  std::string trace_folder_;
  int64_t job_ = 0;
  std::vector<int32_t> pids_;
  uint64_t requests_ = 0;
  Wakeup wakeup_;
  std::atomic<bool> is_running_{false};
  std::atomic<bool> is_leaving_{false};
};

}  // namespace gputape
