// Input: see recording_input.hpp. Segment files go through every analysis. They must be refused
// with a message, or give valid JSON and a page.

#include <cstring>

#include "common/file_names.hpp"
#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/recording_input.hpp"
#include "tests/fuzz/strict_json.hpp"
#include "tools/analysis/absences.hpp"
#include "tools/commands/loss_lines.hpp"
#include "tools/commands/summary_data.hpp"
#include "tools/live/metrics.hpp"
#include "tools/report/page.hpp"
#include "writers/chrome/json_text.hpp"

namespace gputape::fuzz {
namespace {

void summarise(const Inputs& inputs) {
  std::vector<Grouping> groupings(kGroupingNames.size());
  for (size_t index = 0; index < groupings.size(); ++index)
    groupings[index] = static_cast<Grouping>(index);
  const Analysis analysis(inputs.recording, inputs.filter, groupings);
  for (const Grouping by : groupings) {
    std::string json;
    chrome::append_value(json, summary_json(analysis, inputs, by));
    require(is_strict_json(json), "a summary is JSON");
  }
  for (const std::string& line : loss_lines(inputs, analysis.stats_of_processes, true))
    require(!line.empty(), "a loss has words");
  const std::string page =
      report::page({inputs.recording, inputs.clocks, "tape", inputs.absent_ranks}, analysis);
  require(page.find("<script") == page.rfind("<script"), "the page has only its own script");
}

void answer(std::string_view frames) {
  const std::vector<std::string> paths = write_segments(frames);
  if (paths.empty()) return;
  InputRequest request{paths};
  request.attempt.text = "all";
  request.needs_steps = true;
  const Inputs inputs(request);
  summarise(inputs);

  const Stalls stalls(inputs.recording, inputs.filter);
  for (const Absence& absence : find_absences(stalls, inputs.filter))
    require(!absence.text().empty(), "an absence has words");

  live::LiveJob job(parent_folder(paths.front()), {},
                    [](const auto& /*process*/, const auto& /*step*/) {});
  job.update();
  require(live::metrics_text(job).ends_with('\n'), "metrics end with a line");
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    if (size != 0) gputape::fuzz::answer({reinterpret_cast<const char*>(data) + 1, size - 1});
  } catch (const std::runtime_error& error) {
    gputape::fuzz::require(std::strstr(error.what(), ".tape") != nullptr,
                           "a refusal names the file");
  }
  return 0;
}
