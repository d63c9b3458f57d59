#pragma once

#include "tools/analysis/step_cutter.hpp"
#include "tools/model/events.hpp"

namespace gputape {

// A sink that tells a process's steps from its events.
class StepFinder : public EventSink {
 public:
  // Called once, for a long recording, when a few steps have been found. It may find the rest.
  virtual void try_shortcut(const ProcessRecording& /*process*/, Nanoseconds /*base_time*/) {}

  FoundSteps steps;
  bool is_over = false;
};

}  // namespace gputape
