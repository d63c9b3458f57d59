#pragma once

// One pass over a recording, for `summary`, `report` and `diff`.

#include <deque>
#include <map>
#include <vector>

#include "tools/analysis/collective_matching.hpp"
#include "tools/analysis/profile.hpp"
#include "tools/model/join.hpp"

namespace gputape {

class Analysis {
 public:
  Analysis(const Recording& recording, const Filter& filter, const std::vector<Grouping>& groupings,
           const OnProgress& on_progress = {});

  [[nodiscard]] bool has_gpu_work() const;
  // Whether hardware counters were recorded, and these rows can have them.
  [[nodiscard]] bool has_hardware_use(Grouping grouping) const;
  // Of all processes together.
  [[nodiscard]] std::vector<Row> rows_by(Grouping grouping) const;
  [[nodiscard]] std::vector<LedgerEntry> idle_by_cause() const;
  // Whether there were too many to keep apart.
  [[nodiscard]] bool has_folded_rows(Grouping grouping) const;
  // Those worth a line: with GPU work, or if none has any, all.
  [[nodiscard]] std::vector<const Profile*> main_profiles() const;
  // What is known of the rank that the others wait for. Empty for a job with no collectives.
  [[nodiscard]] std::string ranks_text() const;

  // Of figures that cannot be true.
  [[nodiscard]] std::vector<std::string> warnings() const;

  std::deque<Profile> profiles;
  std::vector<ReadStats> stats_of_processes;
  std::vector<Finding> findings;  // The costliest first.
  Matching matching;
  const Profile* straggler = nullptr;
};

}  // namespace gputape
