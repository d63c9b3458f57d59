#include <fmt/format.h>

#include <algorithm>

#include <memory>
#include "common/kineto_config.hpp"
#include "tools/commands/command.hpp"
#include "tools/commands/convert.hpp"
#include "tools/commands/ctl_capture.hpp"
#include "tools/commands/errors.hpp"
#include "tools/commands/trace_files.hpp"
#include "tools/control/requests.hpp"
#include "tools/io/human_text.hpp"
#include "tools/terminal/messages.hpp"
#include "tools/terminal/script_output.hpp"
#include "tools/terminal/table.hpp"

namespace gputape {
namespace {

struct CtlOptions {
  std::string folder;
  std::string action;
  std::string count;
  std::string steps;
  std::string duration;
  std::string config;
  std::string trace;
  std::string last;
  std::string output;
  std::string timeout = "5s";
  bool json = false;
};

using control::Message;
using control::Target;

// A process waits that long for its disk.
constexpr int64_t kFlushTimeout = 20 * kSecond;

auto parsed(const char* option, const std::string& value, const auto& parse) {
  try {
    return parse(value);
  } catch (const std::invalid_argument& error) {
    throw UsageError(fmt::format("{} {}: {}", option, value, error.what()));
  }
}

int64_t positive_duration(const char* option, const std::string& value) {
  const int64_t duration = parsed(option, value, parse_duration);
  if (duration == 0) throw UsageError(fmt::format("{} {}: expected more than 0", option, value));
  return duration;
}

void check_options(const CtlOptions& options) {
  const std::string& action = options.action;
  const auto actions = {"status", "start", "stop", "capture", "snapshot"};
  if (std::ranges::find(actions, action) == actions.end())
    throw UsageError(fmt::format("'{}' is not status, start, stop, capture or snapshot{}", action,
                                 suggestion(action, {actions.begin(), actions.end()})));
  const auto windows = {options.count, options.steps, options.duration, options.config};
  const auto given = std::ssize(windows) - std::ranges::count(windows, "");
  if (action == "capture" && given != 1)
    throw UsageError("capture needs one of --count, --steps, --duration and --config");
  if (action != "capture" && (given != 0 || !options.trace.empty()))
    throw UsageError("--count, --steps, --duration, --config and --trace are for capture");
  if (action != "snapshot" && !options.last.empty()) throw UsageError("--last is for snapshot");
  if (action == "snapshot" && options.output.empty()) throw UsageError("snapshot needs -o TRACE");
  if (options.output.empty()) return;
  if (action != "capture" && action != "snapshot")
    throw UsageError("-o is for capture and snapshot");
  // Now, and not after the wait.
  check_output(options.folder, {options.output});
}

int print_status(const std::vector<Target>& targets, bool json) {
  std::vector<Cells> table = {{"state", "step", "records", "lost", "process"}};
  List processes;
  bool have_all_answered = true;
  for (const Target& target : targets) {
    const Message reply = target.reply.value_or(Message());
    const std::string state = target.reply         ? reply.text("state")
                              : target.has_ended() ? "ended"
                                                   : "no answer";
    have_all_answered = have_all_answered && state != "no answer";
    const uint64_t records = target.reply ? reply.number("records") : target.records;
    const auto number_at = [&](const char* key) {
      return reply.has(key) ? Value(reply.number(key)) : Value();
    };
    const auto text_at = [&](const char* key) {
      return reply.has(key) ? number_text(reply.number(key)) : "-";
    };
    table.push_back({state, text_at("step"), number_text(records), text_at("lost"),
                     target.label + " on " + target.host});
    processes.emplace_back(
        Members{{"rank", target.process.rank == kNoRank ? Value() : Value(target.process.rank)},
                {"pid", target.process.pid},
                {"host", target.host},
                {"state", state},
                {"step", number_at("step")},
                {"records", records},
                {"lost", number_at("lost")}});
  }
  json ? print_json(Members{{"processes", std::move(processes)}}) : print_table(table);
  if (!have_all_answered)
    tell(
        "a process did not answer; it may be stopped or killed, or see the folder late "
        "(--timeout)");
  return have_all_answered ? 0 : kExitError;
}

// Null if the config disables it.
std::optional<Capture> plan_of(const CtlOptions& options) {
  Capture plan;
  plan.warm_up = 0;
  if (!options.config.empty()) {
    KinetoConfig config = parsed("--config", options.config, KinetoConfig::read);
    for (const std::string& warning : config.warnings)
      tell("warning: " + options.config + ": " + warning);
    if (!config.is_enabled) return std::nullopt;
    plan = std::move(config.capture);
  } else if (!options.duration.empty()) {
    plan.duration = positive_duration("--duration", options.duration);
    plan.delay = plan.warm_up = 10 * kMillisecond;
  } else {
    plan.steps = options.count.empty()
                     ? parsed("--steps", options.steps, StepRange::parse)
                     : StepRange{0, parsed("--count", options.count, parse_count)};
    if (plan.steps->count() == 0 || plan.steps->end == StepRange::kNoEnd)
      throw UsageError("a capture needs at least one step, and an end");
  }
  if (!options.trace.empty()) plan.only = parsed("--trace", options.trace, TraceSet::parse);
  return plan;
}

// False if a process's part is not whole.
bool tell_of_results(std::vector<Target>& targets) {
  bool is_whole = true;
  for (const Target& target : targets) {
    const std::string result = target.reply ? target.reply->text("result") : "";
    if (result == "ok") continue;
    is_whole = false;
    tell(fmt::format("warning: {}: {}", target.label,
                     result == "unopened"  ? "it ended or was stopped before the window began"
                     : result == "cut"     ? "it ended or was stopped within the window"
                     : result == "stalled" ? "its disk has not taken the records yet"
                     : target.reply        ? target.reply->text("reason")
                                           : "it was killed or no longer answers"));
  }
  std::erase_if(targets, [](const Target& target) {
    return target.reply && target.reply->text("result") == "unopened";
  });
  if (targets.empty()) throw std::runtime_error("nothing was captured");
  return is_whole;
}

std::vector<std::string> folders_of(const std::vector<Target>& targets) {
  std::vector<std::string> folders;
  std::ranges::transform(targets, std::back_inserter(folders), &Target::folder);
  return folders;
}

bool capture(std::vector<Target>& targets, Capture plan, const CtlOptions& options,
             int64_t timeout) {
  const bool have_all_begun = control::capture(targets, plan, !options.count.empty(), timeout);
  const bool is_whole = tell_of_results(targets) && have_all_begun;
  const Filter of_capture{.time_range = {}, .capture = plan.id};
  if (!options.output.empty()) {
    convert({.paths = folders_of(targets), .filter = of_capture}, {options.output});
  } else if (plan.log_file.empty()) {
    tell(fmt::format("captured. Next: gputape convert {} --capture {} -o trace.json.gz",
                     shell_quoted(options.folder), plan.id));
  } else {
    for (const Target& target : targets) {
      const std::string path = log_file_of(plan, target.process.pid);
      convert({.paths = {target.folder}, .filter = of_capture},
              {path, path.ends_with(".gz") ? "json.gz" : "json"});
    }
  }
  return is_whole;
}

bool snapshot(std::vector<Target>& targets, int64_t last, const CtlOptions& options) {
  const bool is_whole = tell_of_results(targets);
  int64_t now = 0;
  for (const Target& target : targets)
    now = std::max(now, static_cast<int64_t>(target.reply->number("time")));
  if (std::ranges::all_of(
          targets, [](const Target& target) { return target.reply->number("records") == 0; }))
    throw std::runtime_error("the job has recorded nothing; use start or capture");
  const Recording recording = Recording::open(folders_of(targets));
  const Nanoseconds start = std::max<Nanoseconds>(0, now - last - recording.base_time);
  if (start > recording.duration())
    throw std::runtime_error(fmt::format("nothing was recorded in the last {}; try a longer --last",
                                         duration_text(last)));
  convert({.paths = folders_of(targets), .time = {start, {}}, .is_live = true}, {options.output});
  return is_whole;
}

int run_ctl(const CtlOptions& options) {
  check_options(options);
  const std::string& action = options.action;
  const int64_t timeout = positive_duration("--timeout", options.timeout);
  const int64_t last = positive_duration("--last", options.last.empty() ? "30s" : options.last);
  const std::optional<Capture> plan = action == "capture" ? plan_of(options) : std::nullopt;
  if (action == "capture" && !plan) {
    tell("nothing is captured, as ACTIVITIES_ENABLED is false");
    return 0;
  }

  std::vector<Target> targets = control::find_targets(options.folder);
  const bool is_switch = action == "start" || action == "stop";
  control::ask(targets, Message().set("command", is_switch ? action : "status"), timeout);
  if (action == "status") return print_status(targets, options.json);
  bool is_whole = control::keep_those_that_answered(targets);
  if (is_switch) print_status(targets, options.json);
  if (plan) is_whole = capture(targets, *plan, options, timeout) && is_whole;
  if (action == "snapshot") {
    control::ask(targets, Message().set("command", "flush"), timeout + kFlushTimeout);
    is_whole = control::keep_those_that_answered(targets) && is_whole;
    is_whole = snapshot(targets, last, options) && is_whole;
  }
  return is_whole ? 0 : kExitError;
}

}  // namespace

Command ctl_command() {
  const auto options = std::make_shared<CtlOptions>();
  const std::vector<Argument> arguments = {
      {"FOLDER", "", &options->folder, "The run's folder, or one process's", kRequired},
      {"ACTION", "", &options->action, "status, start, stop, capture or snapshot", kRequired},
      {"--count", "N", &options->count, "capture: the next N steps"},
      {"--steps", "A:B", &options->steps, "capture: steps A to B-1"},
      {"--duration", "DURATION", &options->duration, "capture: for this long"},
      {"--config", "FILE", &options->config, "capture: as a Kineto config file says"},
      {"--trace", "LIST", &options->trace, "capture: what to record, as for run"},
      {"--last", "DURATION", &options->last, "snapshot: how far back (default: 30s)"},
      {"-o,--output", "TRACE", &options->output, "capture and snapshot: the trace to write"},
      {"--timeout", "DURATION", &options->timeout, "How long to wait for an answer (default: 5s)"},
      {"--json", "", &options->json, "status: print JSON"}};
  return {"ctl", "Steer a running job through its folder",
          "gputape ctl tape capture --count 3 -o trace.json.gz", arguments,
          [options] { return run_ctl(*options); }};
}

}  // namespace gputape
