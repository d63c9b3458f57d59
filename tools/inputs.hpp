#pragma once

// What `convert` and the analyses read: recordings or Kineto traces, narrowed by their options.

#include <optional>
#include <string>
#include <vector>

#include "tools/analysis/clocks.hpp"
#include "tools/temporary_folder.hpp"
#include "tools/timeline/selection.hpp"
#include "tools/timeline/tally.hpp"

namespace gputape {

struct InputOptions {
  std::vector<std::string> paths;
  std::string time{};
  std::string steps{};
  std::string ranks{};
  std::optional<std::string> label{};
  std::string capture{};
  bool is_live = false;  // That the job is still running is no news.
};

class Inputs {
 public:
  // Throws UsageError before it reads anything. Brings the hosts' clocks into line if `aligns`.
  explicit Inputs(const InputOptions& options, bool aligns = true);

  // Leaves out the steps that --time or the end of a killed job cuts, unless none would remain.
  void keep_whole_steps();
  // Throws if the options chose nothing.
  void require_something(const std::vector<Tally>& tallies) const;
  // Says on standard error what is missing, and with `notes` what else was noticed.
  void tell_of_losses(const std::vector<Tally>& tallies, bool notes) const;
  // The paths, for a command that the user can paste. Too many become one word to fill in.
  [[nodiscard]] std::string as_words() const;
  // Throws if the path is one of the inputs.
  void refuse_to_overwrite(const std::string& path) const;

  Recording recording;
  Choice choice;
  std::vector<HostClock> clocks;  // Empty unless there are several hosts.

 private:
  std::vector<std::string> import_traces();

  InputOptions options_;
  std::vector<std::string> traces_;
  std::optional<TemporaryFolder> imports_;
};

}  // namespace gputape
