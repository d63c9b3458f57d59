#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "tools/model/launcher.hpp"

namespace gputape {

// A call of one step that starts GPU work or waits for it.
struct StepCall {
  Nanoseconds start = 0;
  uint32_t correlation = 0;
  uint32_t thread = 0;
  uint32_t owner = 0;  // As RecentCall has it.
  bool awaits_work = false;
  uint64_t name = 0;  // A hash of the name of its work, or else of its own.
  std::shared_ptr<const Launcher> launcher;
};

inline bool was_observed(const Launcher* launcher) {
  return launcher != nullptr && (launcher->op || launcher->site);
}

// Who made each call in the steps that were observed, by the whole series of one thread's calls.
class StepPatterns {
 public:
  // Takes all calls of a step in order, and learns from those that were observed. Each is left with
  // the inferred launcher of its place in the series, or with none.
  void match(std::span<StepCall> calls);

 private:
  struct Place {
    void learn(const Launcher& observed);

    std::shared_ptr<const Launcher> launcher;
    bool is_disputed = false;  // Two observed steps differ here.
  };

  void match_thread(std::span<StepCall* const> calls);

  std::unordered_map<uint64_t, std::vector<Place>> patterns_;  // By a hash of the series.
  size_t places_ = 0;
};

}  // namespace gputape
