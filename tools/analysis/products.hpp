#pragma once

#include <optional>

#include "tools/analysis/rows.hpp"
#include "tools/analysis/step_pace.hpp"

namespace gputape {

// Of the products in the steps after the first, over the whole time of those steps.
struct Throughput {
  double flops_per_step = 0;
  double flops_per_second = 0;
  std::optional<double> share_of_peak;
};

// The arithmetic that a process's matrix products, convolutions and attention do.
class Products {
 public:
  void add_work(const WorkEvent& work, WorkClass kind) {
    if (work.launcher != nullptr && work.launcher->product) rows_.add_work(work, kind);
    has_graphs_ = has_graphs_ || work.record.graph != 0;
  }
  void add_operator(const OperatorEvent& op) {
    if (op.op.is_product) rows_.add_operator(op);
  }
  void add_step(const FinishedStep& step);
  void set_peaks(std::string_view card) { rows_.set_peaks(card); }

  // Nothing without shapes, or with graphs, whose operators are unseen.
  [[nodiscard]] std::optional<Throughput> throughput(size_t gpus) const;

 private:
  Rows rows_{Grouping::Shape, 1000};
  bool has_graphs_ = false;
  uint64_t later_steps_ = 0;  // After the first.
  Nanoseconds time_of_later_steps_ = 0;
};

}  // namespace gputape
