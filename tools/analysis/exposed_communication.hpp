#pragma once

#include <map>
#include <optional>
#include <string>

#include "tools/analysis/finding.hpp"
#include "tools/analysis/gpus.hpp"

namespace gputape {

// Communication that has no compute beside it.
class ExposedCommunication {
 public:
  // Forgets what has come so far. Call it before the next work is added to `gpus`.
  void restart(const Gpus& gpus);
  void add_work(const WorkEvent& work, WorkClass kind, Nanoseconds exposed);
  [[nodiscard]] std::optional<Finding> finding(const Gpus& gpus) const;

 private:
  Nanoseconds communication_before_ = 0;
  Nanoseconds exposed_before_ = 0;
  Occasions kernels_;
  std::map<std::string, Nanoseconds> by_kernel_;
  Nanoseconds* of_last_kernel_ = nullptr;  // Later compute takes its share back from that.
};

}  // namespace gputape
