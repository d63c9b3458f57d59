#include "tools/commands/loss_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tools/io/human_text.hpp"
#include "tools/model/caveats.hpp"
#include "tools/terminal/messages.hpp"

namespace gputape {

std::vector<std::string> loss_lines(const Inputs& inputs,
                                    const std::vector<ReadStats>& stats_of_processes, bool notes) {
  // A large job would otherwise say the same thing thousands of times.
  constexpr size_t kMostProcessesNamed = 8;
  const Recording& recording = inputs.recording;
  std::vector<std::string> lines;
  lines.reserve(recording.flaws.size());
  for (const std::string& flaw : recording.flaws) lines.push_back("warning: " + flaw);
  if (!inputs.absent_ranks.empty()) lines.push_back("note: " + inputs.absent_ranks);
  std::map<std::pair<bool, std::string>, size_t> processes_with;
  size_t left_out = 0;
  for (size_t index = 0; index < stats_of_processes.size(); ++index) {
    const ProcessRecording& process = recording.processes[index];
    const std::string whose = stats_of_processes.size() > 1 ? process.label() + ": " : "";
    std::vector<Caveat> caveats = caveats_of(process, stats_of_processes[index]);
    // A capture is converted once it is whole.
    if (const Ending ending = ending_of(process);
        !ending.is_whole && !inputs.filter.capture && !inputs.is_live()) {
      const size_t remedy = std::min(ending.text.find("; "), ending.text.size());
      caveats.insert(
          caveats.begin(),
          {"ended " + ending.kind, 0,
           std::string(ending.text).insert(remedy, ", so its last records are missing"), true});
    }
    for (const Caveat& caveat : caveats) {
      if (!caveat.is_loss && !notes) continue;
      if (++processes_with[{caveat.is_loss, caveat.key.empty() ? caveat.text : caveat.key}] >
          kMostProcessesNamed) {
        ++left_out;
      } else {
        lines.push_back((caveat.is_loss ? "warning: " : "note: ") + whose + caveat.text);
      }
    }
  }
  if (left_out != 0)
    lines.push_back(
        fmt::format("and {} more like these; gputape info lists them all", number_text(left_out)));
  return lines;
}

void tell_of_losses(const Inputs& inputs, const std::vector<ReadStats>& stats_of_processes,
                    bool notes) {
  for (const std::string& line : loss_lines(inputs, stats_of_processes, notes)) tell(line);
}

}  // namespace gputape
