#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include <memory>
#include "common/file_names.hpp"
#include "tools/commands/attempt_option.hpp"
#include "tools/commands/errors.hpp"
#include "tools/commands/inputs.hpp"
#include "tools/model/caveats.hpp"
#include "tools/model/join.hpp"
#include "tools/recording/absent_ranks.hpp"
#include "tools/terminal/progress.hpp"
#include "tools/terminal/script_output.hpp"
#include "writers/trace/utf8.hpp"

namespace gputape {
namespace {

struct InfoOptions {
  std::vector<std::string> inputs;
  bool json = false;
  bool check = false;
  AttemptOption attempt{"all"};
};

struct ProcessReport {
  ProcessReport(const ProcessRecording& process, const ReadStats& stats)
      : process(process), ending(ending_of(process)), caveats(caveats_of(process, stats)) {
    AllKinds::for_each([&]<class Record>() {
      if (!kIsActivity<Record>) return;
      const auto found = stats.records_of_kind.find(Record::kKind);
      counts.emplace_back(Record::kName, found == stats.records_of_kind.end() ? 0 : found->second);
      records += counts.back().second;
    });
  }

  [[nodiscard]] bool is_complete() const {
    return ending.is_whole && std::ranges::none_of(caveats, &Caveat::is_loss);
  }

  const ProcessRecording& process;
  Ending ending;
  std::vector<Caveat> caveats;
  std::vector<std::pair<std::string, uint64_t>> counts;
  uint64_t records = 0;
};

template <class Number>
Value or_null(std::optional<Number> number) {
  return number ? Value(*number) : Value();
}

Value to_json(const ProcessReport& report) {
  const ProcessRecording& recording = report.process;
  const Process& process = recording.info;
  List devices;
  for (const auto& [id, device] : recording.devices)
    devices.emplace_back(Members{{"id", id}, {"name", device.name.view}});
  List errors;
  for (const GpuError& error : recording.gpu_errors) {
    errors.emplace_back(
        Members{{"device", error.device},
                {"time_ns", error.time},
                {"xid", error.kind == GpuError::Kind::Xid ? Value(error.xid) : Value()},
                {"text", error.text()}});
  }
  Members counts;
  for (const auto& [name, count] : report.counts) counts.push_back({name, count});
  Members losses;
  Members notes;
  List messages;
  for (const Caveat& caveat : report.caveats) {
    if (!caveat.key.empty())
      (caveat.is_loss ? losses : notes).push_back({caveat.key, caveat.count});
    messages.emplace_back(caveat.text);
  }
  const Ending& ending = report.ending;
  return Members{
      {"folder", parent_folder(recording.files.front())},
      {"host", process.host.view},
      {"pid", process.pid},
      {"command", process.command.view},
      {"rank", process.rank == kNoRank ? Value() : Value(process.rank)},
      {"job", process.job.view},
      {"attempt", recording.attempt},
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
      {"gpu_errors", std::move(errors)},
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

void print_text(const ProcessReport& report, uint32_t attempts) {
  const ProcessRecording& recording = report.process;
  const Process& process = recording.info;
  const auto row = [](std::string_view title, std::string_view text) {
    fmt::print("  {:<9}{}\n", title, printable(text));
  };
  fmt::print("{}\n", printable(recording.label() + (process.host.view.empty() ? "" : " on ") +
                               std::string(process.host.view)));
  if (attempts > 1) row("attempt", fmt::format("{} of {}", recording.attempt, attempts));
  row("time", fmt::format("{} from {} UTC", duration_text(recording.last - recording.first),
                          utc_stamp(recording.first)));
  row("ended", report.ending.text + (recording.is_imported() ? " from " : "") +
                   std::string(process.imported_from.view));
  for (const auto& [id, device] : recording.devices)
    row(fmt::format("GPU {}", id), device.name.view);
  constexpr size_t kMostErrorsShown = 5;
  const std::span errors(recording.gpu_errors);
  for (const GpuError& error : errors.first(std::min(kMostErrorsShown, errors.size())))
    row("error",
        fmt::format("GPU {} at {} UTC: {}", error.device, utc_stamp(error.time), error.text()));
  if (errors.size() > kMostErrorsShown)
    row("error", fmt::format("and {} more; see --json", errors.size() - kMostErrorsShown));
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
  for (const Caveat& caveat : report.caveats) row(caveat.is_loss ? "lost" : "note", caveat.text);
}

int run_info(const InfoOptions& options) {
  const Inputs inputs({.paths = options.inputs, .attempt = options.attempt}, false);
  const Recording& recording = inputs.recording;
  const AbsentRanks absent(recording.processes);
  const std::vector<ReadStats> stats_of_processes = count_records(recording, progress_bar());
  std::vector<ProcessReport> reports;
  reports.reserve(stats_of_processes.size());
  for (size_t index = 0; index < stats_of_processes.size(); ++index)
    reports.emplace_back(recording.processes[index], stats_of_processes[index]);
  const bool is_complete =
      recording.flaws.empty() && std::ranges::all_of(reports, &ProcessReport::is_complete);

  if (options.json) {
    List processes;
    std::ranges::transform(reports, std::back_inserter(processes), to_json);
    print_json(Members{{"complete", is_complete},
                       {"start_ns", recording.base_time},
                       {"duration_ns", recording.duration()},
                       {"attempts", recording.attempts},
                       {"absent_ranks", absent.count},
                       {"messages", List(recording.flaws.begin(), recording.flaws.end())},
                       {"processes", std::move(processes)}});
  } else {
    for (const ProcessReport& report : reports) {
      if (&report != reports.data()) fmt::print("\n");
      print_text(report, recording.attempts);
    }
    for (const std::string& flaw : recording.flaws) fmt::print("\nlost: {}\n", printable(flaw));
    if (absent.count != 0) fmt::print("\nnote: {}\n", absent.text());
  }
  return options.check && !is_complete ? kExitCheckFailed : 0;
}

}  // namespace

Command info_command() {
  const auto options = std::make_shared<InfoOptions>();
  const std::vector<Argument> arguments = {
      {"RECORDING", "", &options->inputs, kInputsHelp, kRequired},
      options->attempt.argument("Of a job that was restarted in this folder (default: all)"),
      {"--json", "", &options->json, "Print JSON"},
      {"--check", "", &options->check, "Exit with 3 if anything is lost or cut short"}};
  return {"info", "Show a recording's processes, counts and losses, and how each ended",
          "gputape info --check tape", arguments, [options] { return run_info(*options); }};
}

}  // namespace gputape
