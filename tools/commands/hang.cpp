#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include <memory>
#include "tools/analysis/absences.hpp"
#include "tools/commands/command.hpp"
#include "tools/commands/loss_lines.hpp"
#include "tools/io/human_text.hpp"
#include "tools/recording/ending.hpp"
#include "tools/terminal/progress.hpp"
#include "tools/terminal/script_output.hpp"
#include "tools/terminal/table.hpp"
#include "writers/trace/utf8.hpp"

namespace gputape {
namespace {

struct HangOptions {
  InputOptions inputs;
  bool json = false;
};

constexpr size_t kShownPerStream = 3;

// Times from a file may be anything.
std::string time_between(Nanoseconds start, Nanoseconds end) {
  return duration_text(start > 0 && end > start ? end - start : 0);
}

std::string peer_text(const Collective& collective) {
  if (collective.peer) return fmt::format(", with rank {}", *collective.peer);
  if (!collective.communicator_peer) return "";
  return fmt::format(", with the communicator's rank {}", *collective.communicator_peer);
}

std::string describe(const StuckWork& work) {
  std::string text = work.name;
  if (work.series || work.collective) {
    text += ", " + work.collective_text();
  } else if (work.op) {
    text += ", by " + work.op->name;
  }
  if (work.collective && work.is_point_to_point) text += peer_text(*work.collective);
  if (work.site && !work.site->line.empty()) text += ", at " + work.site->line;
  if (work.step != kNoStep) text += fmt::format(", in step {}", work.step);
  return text;
}

void print_process(const ProcessStall& process) {
  const auto line = [](const std::string& text) { fmt::print("  {}\n", printable(text)); };
  const ProcessRecording& recorded = process.process;
  print_heading(fmt::format("{} on {}: {}", recorded.label(), recorded.info.host.view,
                            ending_of(recorded).text));
  if (!process.is_stuck()) {
    line(fmt::format(
        "no launched work is stuck{}{}{}",
        process.last_call.empty() ? "" : "; its last call was " + process.last_call,
        process.last_step == kNoStep ? "" : fmt::format(", in step {}", process.last_step),
        process.stall ? "; it was slow once, and went on" : ""));
    return;
  }
  const Stall& stall = *process.stall;
  line(fmt::format(
      "no GPU work had finished for {} when this was saved{}",
      time_between(stall.since, stall.noticed),
      stall.is_exact ? "" : "; CUPTI did not say which, so the first of these may have finished"));
  std::map<std::pair<uint32_t, uint32_t>, std::vector<const StuckWork*>> by_stream;
  for (const StuckWork& work : process.work)
    by_stream[{work.record.context, work.record.stream}].push_back(&work);
  for (const auto& [stream, queue] : by_stream) {
    line(fmt::format(
        "{}: {} not finished",
        stream.second == kNoId ? "unknown stream" : fmt::format("stream {}", stream.second),
        counted(queue.size(), "operation")));
    for (const StuckWork* work : std::span(queue).first(std::min(kShownPerStream, queue.size())))
      line("  " + describe(*work));
  }
  if (stall.unlisted != 0) line(counted(stall.unlisted, "more operation") + " not listed");
  for (const BlockedCall& call : process.blocked)
    line(fmt::format("thread {} blocked in {} for {}", call.thread, call.name.view,
                     time_between(call.since, stall.noticed)));
}

Value to_json(const ProcessStall& process) {
  const auto known = [](bool is_known, auto value) { return is_known ? Value(value) : Value(); };
  List pending;
  List blocked;
  for (const StuckWork& work : process.work) {
    pending.emplace_back(Members{{"name", work.name},
                                 {"stream", known(work.record.stream != kNoId, work.record.stream)},
                                 {"correlation", work.record.correlation},
                                 {"step", known(work.step != kNoStep, work.step)},
                                 {"text", describe(work)}});
  }
  for (const BlockedCall& call : process.blocked)
    blocked.emplace_back(Members{{"thread", call.thread}, {"call", call.name.view}});
  const Process& facts = process.process.info;
  return Members{{"rank", known(facts.rank != kNoRank, facts.rank)},
                 {"pid", facts.pid},
                 {"host", facts.host.view},
                 {"hung", process.is_stuck()},
                 {"pending", std::move(pending)},
                 {"blocked", std::move(blocked)}};
}

Value to_json(const Absence& absence) {
  const auto ranks = [](const std::vector<Party>& parties) {
    List list;
    for (const Party& party : parties) {
      if (party.rank != kNoRank) list.emplace_back(party.rank);
    }
    return list;
  };
  const auto processes = [](const std::vector<Party>& parties) {
    List list;
    for (const Party& party : parties) {
      if (party.rank == kNoRank)
        list.emplace_back(Members{{"pid", party.pid}, {"host", party.host}});
    }
    return list;
  };
  const StuckWork& work = *absence.collective;
  return Members{{"name", work.collective_name()},
                 {"group", work.group_name()},
                 {"number", work.series ? Value(work.number) : Value()},
                 {"waiting", ranks(absence.waiting)},
                 {"missing", absence.is_known() ? Value(ranks(absence.missing)) : Value()},
                 {"unrecorded", ranks(absence.unrecorded)},
                 {"waiting_without_rank", processes(absence.waiting)},
                 {"missing_without_rank", processes(absence.missing)},
                 {"text", absence.text()}};
}

int run_hang(const HangOptions& options) {
  InputRequest wanted = options.inputs.parse();
  wanted.is_live = true;  // Each process's heading says how it ended.
  const Inputs inputs(wanted, false);
  const Stalls stalls(inputs.recording, inputs.filter, progress_bar());
  inputs.require_something(stalls.stats_of_processes);
  tell_of_losses(inputs, stalls.stats_of_processes, false);
  const std::vector<Absence> absences = find_absences(stalls, inputs.filter);
  const bool is_hung = std::ranges::any_of(stalls.processes, &ProcessStall::is_stuck);
  if (options.json) {
    List processes;
    List collectives;
    for (const ProcessStall& process : stalls.processes) processes.push_back(to_json(process));
    for (const Absence& absence : absences) collectives.push_back(to_json(absence));
    print_json(Members{{"hung", is_hung},
                       {"processes", std::move(processes)},
                       {"collectives", std::move(collectives)}});
    return 0;
  }
  for (const ProcessStall& process : stalls.processes) {
    print_process(process);
    fmt::print("\n");
  }
  for (const Absence& absence : absences) print_heading(absence.text());
  if (!is_hung)
    print_heading("No hang was recorded. gputape looks for one only under --hang-timeout.");
  return 0;
}

}  // namespace

Command hang_command() {
  const auto options = std::make_shared<HangOptions>();
  const Argument json{"--json", "", &options->json, "Print JSON"};
  return {"hang", "Say what a stuck job, run with --hang-timeout, is waiting for",
          "gputape hang tape", options->inputs.arguments() + std::vector{json},
          [options] { return run_hang(*options); }};
}

}  // namespace gputape
