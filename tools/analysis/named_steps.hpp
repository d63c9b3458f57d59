#pragma once

#include <string_view>
#include <utility>

#include "common/serving_phase.hpp"
#include "tools/analysis/step_finder.hpp"

namespace gputape {

// Each range of one name is a step, or each mark ends one. A last * stands for any text.
class NamedSteps final : public StepFinder {
 public:
  explicit NamedSteps(std::string_view name) : name_(name) {}

  void on_operator(const OperatorEvent& op) override { on_range(op.range); }
  void on_range(const RangeEvent& range) override {
    const std::string_view name = range.record.name.view;
    if (name_.ends_with('*') ? !name.starts_with(name_.substr(0, name_.size() - 1)) : name != name_)
      return;
    if (range.record.kind == RangeKind::Mark) {
      steps.add(
          {{std::exchange(last_mark_, range.times.start), range.times.start}, range.record.thread});
    } else if (!range.record.unfinished) {
      steps.add({range.times, range.record.thread, serving_phase(name)});
    }
  }

 private:
  std::string_view name_;
  Nanoseconds last_mark_ = 0;
};

}  // namespace gputape
