#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/capture.hpp"
#include "tools/recording/recording.hpp"
#include "writers/records/step_number.hpp"

namespace gputape {

constexpr int64_t kNoStep = -1;

struct Step {
  int64_t number = kNoStep;
  Timed times;  // On the timeline.
  std::string label;
  bool unfinished = false;
};

Step step_of(const Range& range, Timed times);

Step found_step(const ProcessRecording& process, Nanoseconds base_time, size_t number);

// Calls `use` for each step of the process that is in the range, in no particular order.
void find_steps(const ProcessRecording& process, Nanoseconds base_time, StepRange wanted,
                const std::function<void(const Step&)>& use);

// The start of the step that lies so many before the time, or an earlier time.
Nanoseconds start_of_steps_before(const ProcessRecording& process, Nanoseconds base_time,
                                  Nanoseconds time, uint64_t count);

// Steps and times must come in order.
class CurrentStep {
 public:
  void begin(const Step& step) {
    number_ = step.number;
    end_ = step.unfinished ? segment::kMaxTime : step.times.end;
  }
  [[nodiscard]] int64_t at(Nanoseconds time) const { return time < end_ ? number_ : kNoStep; }

 private:
  int64_t number_ = kNoStep;
  Nanoseconds end_ = 0;
};

}  // namespace gputape
