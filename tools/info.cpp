#include "tools/info.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/file_names.hpp"
#include "tools/errors.hpp"
#include "tools/findings.hpp"
#include "tools/table.hpp"
#include "tools/timeline/draw.hpp"

namespace gputape {
namespace {

constexpr std::array<std::pair<uint32_t, const char*>, 10> kKindNames = {{
    {Kernel::kKind, "kernel"},
    {Copy::kKind, "memcpy"},
    {Memset::kKind, "memset"},
    {Call::kKind, "api"},
    {Sync::kKind, "sync"},
    {EventRecord::kKind, "event"},
    {Range::kKind, "range"},
    {Overhead::kKind, "overhead"},
    {Allocation::kKind, "alloc"},
    {ContextChange::kKind, "context"},
}};

struct ProcessReport {
  ProcessReport(const ProcessRecording& process, const Recording& recording, const Tally& tally)
      : process(process),
        ending(ending_of(process, recording)),
        findings(findings_of(process, tally)) {
    for (const auto& [kind, name] : kKindNames) {
      const auto found = tally.records_of_kind.find(kind);
      counts.emplace_back(name, found == tally.records_of_kind.end() ? 0 : found->second);
      records += counts.back().second;
    }
  }

  [[nodiscard]] bool is_complete() const {
    return ending.is_whole && std::ranges::none_of(findings, &Finding::is_loss);
  }

  const ProcessRecording& process;
  Ending ending;
  std::vector<Finding> findings;
  std::vector<std::pair<const char*, uint64_t>> counts;
  uint64_t records = 0;
};

template <class Number>
Value or_null(std::optional<Number> number) {
  return number ? Value(*number) : Value();
}

Value to_json(const ProcessReport& report) {
  const ProcessRecording& recording = report.process;
  const Process& process = recording.process;
  List devices;
  for (const auto& [id, device] : recording.devices)
    devices.emplace_back(Members{{"id", id}, {"name", device.name.view}});
  Members counts;
  for (const auto& [name, count] : report.counts) counts.push_back({name, count});
  Members losses;
  Members notes;
  List messages;
  for (const Finding& finding : report.findings) {
    if (!finding.key.empty())
      (finding.is_loss ? losses : notes).push_back({finding.key, finding.count});
    messages.emplace_back(finding.text);
  }
  const Ending& ending = report.ending;
  return Members{
      {"folder", parent_folder(recording.files.front())},
      {"host", process.host.view},
      {"pid", process.pid},
      {"command", process.command.view},
      {"rank", process.rank == kNoRank ? Value() : Value(process.rank)},
      {"job", process.job.view},
      {"start_ns", recording.first},
      {"duration_ns", recording.last - recording.first},
      {"end", Members{{"kind", ending.kind},
                      {"status", or_null(ending.status)},
                      {"signal", or_null(ending.signal)},
                      {"text", ending.text}}},
      {"traced", process.traced.view},
      {"cupti_version", process.cupti_version},
      {"driver_version", process.driver_version},
      {"devices", std::move(devices)},
      {"segments", recording.files.size()},
      {"bytes", recording.bytes},
      {"records", report.records},
      {"counts", std::move(counts)},
      {"losses", std::move(losses)},
      {"notes", std::move(notes)},
      {"messages", std::move(messages)},
      {"complete", report.is_complete()},
  };
}

void print_text(const ProcessReport& report) {
  const ProcessRecording& recording = report.process;
  const Process& process = recording.process;
  const auto row = [](std::string_view title, std::string_view text) {
    fmt::print("  {:<9}{}\n", title, printable(text));
  };
  fmt::print("{}\n", printable(recording.label() + (process.host.view.empty() ? "" : " on ") +
                               std::string(process.host.view)));
  row("time", fmt::format("{} from {} UTC", duration_text(recording.last - recording.first),
                          utc_stamp(recording.first)));
  row("ended", report.ending.text + (recording.is_imported() ? " from " : "") +
                   std::string(process.imported_from.view));
  for (const auto& [id, device] : recording.devices)
    row(fmt::format("GPU {}", id), device.name.view);
  std::vector<std::string> counts;
  for (const auto& [name, count] : report.counts) {
    if (count != 0) counts.push_back(number_text(count) + " " + name);
  }
  row("records", counts.empty()
                     ? "none"
                     : fmt::format("{}: {}", number_text(report.records), fmt::join(counts, ", ")));
  std::string size = fmt::format("{} in {}", size_text(recording.bytes),
                                 counted(recording.files.size(), "segment"));
  if (report.records != 0) {
    size += fmt::format(", {:.1f} bytes a record",
                        static_cast<double>(recording.bytes) / static_cast<double>(report.records));
  }
  row("size", size);
  if (report.is_complete()) row("lost", "nothing");
  if (!report.ending.is_whole) row("lost", "what had not been written by then");
  for (const Finding& finding : report.findings)
    row(finding.is_loss ? "lost" : "note", finding.text);
}

}  // namespace

int run_info(const InfoOptions& options) {
  const Recording recording = Recording::open(options.inputs);
  const std::vector<Tally> tallies = [&] {
    // Unmatched work shows only in the join.
    Undrawn nowhere;
    return draw(recording, {}, nowhere);
  }();
  std::vector<ProcessReport> reports;
  reports.reserve(tallies.size());
  for (size_t index = 0; index < tallies.size(); ++index)
    reports.emplace_back(recording.processes[index], recording, tallies[index]);
  const bool is_complete =
      recording.flaws.empty() && std::ranges::all_of(reports, &ProcessReport::is_complete);

  if (options.json) {
    List processes;
    std::ranges::transform(reports, std::back_inserter(processes), to_json);
    print_json(Members{{"complete", is_complete},
                       {"start_ns", recording.base_time},
                       {"duration_ns", recording.duration()},
                       {"messages", List(recording.flaws.begin(), recording.flaws.end())},
                       {"processes", std::move(processes)}});
  } else {
    for (const ProcessReport& report : reports) {
      if (&report != reports.data()) fmt::print("\n");
      print_text(report);
    }
    for (const std::string& flaw : recording.flaws) fmt::print("\nlost: {}\n", printable(flaw));
  }
  return options.check && !is_complete ? kExitCheckFailed : 0;
}

}  // namespace gputape
