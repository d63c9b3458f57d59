#pragma once

// What `convert` and the analyses read: recordings or other tools' files, narrowed by their
// options.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/analysis/clocks.hpp"
#include "tools/commands/input_options.hpp"
#include "tools/io/temporary_folder.hpp"
#include "tools/launch/object_store.hpp"
#include "tools/recording/read_stats.hpp"

namespace gputape {

class Inputs {
 public:
  // Brings the hosts' clocks into line if `aligns`.
  explicit Inputs(InputRequest request, bool aligns = true);

  // Throws if the options chose nothing.
  void require_something(const std::vector<ReadStats>& stats_of_processes) const;
  [[nodiscard]] bool is_live() const { return request_.is_live; }
  // The paths, for a command that the user can paste. Too many become one word to fill in.
  [[nodiscard]] std::string paths_text() const;
  // Throws if the path is one of the inputs.
  void refuse_to_overwrite(const std::string& path) const;

  // For reading each process apart: the folders or foreign files that it came from, and a text that
  // finds it among those and keeps its times as they are here.
  [[nodiscard]] std::set<std::string> sources_of(const ProcessRecording& process) const;
  [[nodiscard]] std::string place_of(const ProcessRecording& process) const;

  std::vector<std::string> local_paths;  // After downloads and imports.
  Recording recording;
  Filter filter;
  std::vector<HostClock> clocks;  // Empty unless there are several hosts.
  std::string absent_ranks;  // In words. Empty if there are none, or the user has chosen ranks.

 private:
  void find_local_paths();
  void keep_process(const std::string& place);

  InputRequest request_;
  std::vector<std::string> foreign_files_;
  std::map<std::string, std::string> imported_from_;  // By a process's folder.
  Downloads downloads_;
  std::optional<TemporaryFolder> imports_;
};

}  // namespace gputape
