#pragma once

#include <deque>

#include "tools/model/join_context.hpp"
#include "tools/model/step_patterns.hpp"

namespace gputape {

class Joiner;

// Reads a light recording a step ahead of its joiner, since only a whole step shows whether it has
// the launches of an observed one. It begins early enough to pass an observed step first.
class StepScout final : EventSink {
 public:
  explicit StepScout(const JoinContext& context);
  ~StepScout() override;

  // Calls must come in order. Null if it is not known, and otherwise valid until the next find().
  const StepCall* find(int64_t step, Nanoseconds start, uint32_t correlation);

 private:
  struct ScoutedStep {
    StepCall* find(Nanoseconds start, uint32_t correlation);

    int64_t number;
    Nanoseconds end;
    std::vector<StepCall> calls{};
    size_t awaited_work = 0;
    bool is_final = false;  // It has been matched, or has too many calls for that.
  };

  void on_step(const StepEvent& step) override;
  void on_call(const CallEvent& call) override;
  void on_work(const WorkEvent& work) override;
  [[nodiscard]] bool is_whole(const ScoutedStep& step) const;

  ReadStats stats_;
  std::unique_ptr<Joiner> joiner_;  // Null once it has read all.
  std::deque<ScoutedStep> steps_;
  int64_t latest_with_work_ = kNoStep;
  StepPatterns patterns_;
};

}  // namespace gputape
