#include "tools/analysis/products.hpp"

#include <algorithm>

#include "common/units.hpp"

namespace gputape {

void Products::add_step(const FinishedStep& step) {
  if (step.on_host.number <= 0) return;
  time_of_later_steps_ += step.pace;
  if (!step.is_evaluation) ++later_steps_;
}

std::optional<Throughput> Products::throughput(size_t gpus) const {
  double flops = 0;
  double seconds_at_peak = 0;
  bool has_peaks = true;
  for (const Row& row : rows_.largest_first()) {
    if (row.steady_flops == 0 || row.count == 0) continue;
    flops += row.steady_flops;
    has_peaks = has_peaks && row.peak;
    if (row.peak) seconds_at_peak += row.steady_flops / *row.peak;
  }
  if (flops == 0 || time_of_later_steps_ == 0 || has_graphs_) return std::nullopt;
  const double seconds = static_cast<double>(time_of_later_steps_) / kSecond;
  return Throughput{flops / static_cast<double>(std::max<uint64_t>(1, later_steps_)),
                    flops / seconds,
                    has_peaks ? std::optional(seconds_at_peak / seconds / static_cast<double>(gpus))
                              : std::nullopt};
}

}  // namespace gputape
