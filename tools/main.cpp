// The command line. Each subcommand's work is in the file of its name.

#include <CLI/CLI.hpp>

#include <functional>

#include "common/settings.hpp"
#include "tools/convert.hpp"
#include "tools/ctl.hpp"
#include "tools/diff.hpp"
#include "tools/doctor.hpp"
#include "tools/errors.hpp"
#include "tools/hang.hpp"
#include "tools/import.hpp"
#include "tools/info.hpp"
#include "tools/lib.hpp"
#include "tools/report.hpp"
#include "tools/run.hpp"
#include "tools/summary.hpp"
#include "tools/words.hpp"

namespace gputape {
namespace {

constexpr const char* kRecordingHelp = "A run's folder, a process's folder, or segments";
constexpr const char* kInputsHelp =
    "A recording, or torch.profiler's .json or .json.gz, or a folder of those";
constexpr const char* kGroupingHelp = "kernel (the default), step, range, op, module or line";

struct CommandLine {
  CommandLine() {
    app.set_version_flag("--version", "gputape " GPUTAPE_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Example: gputape run -- python train.py");
    add_run();
    add_convert();
    add_info();
    add_summary();
    add_report();
    add_diff();
    add_hang();
    add_import();
    add_ctl();
    add_doctor();
    add("lib", "Print the path of libtrace.so", "LD_PRELOAD=$(gputape lib) python train.py",
        run_lib);
  }

  CLI::App& add(const char* name, const char* description, const std::string& example,
                std::function<int()> work) {
    CLI::App& command = *app.add_subcommand(name, description);
    command.footer("Example: " + example);
    command.callback([this, work = std::move(work)] { chosen = work; });
    return command;
  }

  void add_run() {
    CLI::App& command = add("run", "Record a command and all its descendants",
                            "gputape run -o tape --trace +python,+modules -- python train.py",
                            [this] { return run_run(run); });
    for (const Option& option : options()) {
      const std::string name(option.name);
      const std::string flags = (name == "output" ? "-o,--" : "--") + name;
      const std::string help(option.help);
      if (option.placeholder.empty()) {
        command.add_flag_callback(flags, [this, name] { run.given[name] = "1"; }, help);
      } else {
        command
            .add_option_function<std::string>(
                flags, [this, name](const std::string& value) { run.given[name] = value; }, help)
            ->type_name(std::string(option.placeholder));
      }
    }
    // Only for the help: CLI11 would split a word such as "[1,2]", so the command never gets here.
    command.add_option("CMD", "The command and its arguments, after --")->type_name("...");
  }

  static void add_choice(CLI::App& command, InputOptions& inputs) {
    command.add_option("--steps", inputs.steps, "Only what steps A to B-1 launched")
        ->type_name("A:B");
    command
        .add_option("--time", inputs.time,
                    "Only this stretch, from the start of the run; -30s: is the last 30 seconds")
        ->type_name("A:B");
    command.add_option("--rank", inputs.ranks, "Only these ranks, as in 0,2 or 4:8")
        ->type_name("LIST");
    command
        .add_option_function<std::string>(
            "--label", [&](const std::string& label) { inputs.label = label; },
            "Only the steps with this label")
        ->type_name("TEXT");
  }

  static void add_inputs(CLI::App& command, InputOptions& inputs) {
    command.add_option("RECORDING", inputs.paths, kInputsHelp)->required()->type_name("");
    add_choice(command, inputs);
    command.add_option("--capture", inputs.capture, "Only the capture with this id, from ctl")
        ->type_name("ID");
  }

  void add_convert() {
    CLI::App& command = add("convert", "Make a Chrome or Perfetto trace of a recording",
                            "gputape convert tape --steps 200:203 -o trace.json.gz",
                            [this] { return run_convert(convert); });
    command
        .add_option("-o,--output", convert.output,
                    "A .json, .json.gz or .pftrace file, or - for JSON on standard output")
        ->required()
        ->type_name("OUT");
    add_inputs(command, convert.inputs);
    command
        .add_option("--split", convert.split,
                    "Write parts of about this size, uncompressed, that each open alone")
        ->type_name("SIZE");
    command.add_flag("--per-rank", convert.per_rank,
                     "OUT is a folder for HolisticTraceAnalysis or TensorBoard");
    command.add_option("--format", convert.format, "In place of OUT's extension")
        ->type_name("json|json.gz|pftrace");
    command
        .add_option("--clock", convert.clock, "The clock of the trace's base time (default: wall)")
        ->type_name("wall|monotonic");
  }

  void add_summary() {
    CLI::App& command = add(
        "summary", "Say where the GPU's time went, and what holds it back",
        "gputape summary tape --by module --steps 10:", [this] { return run_summary(summary); });
    add_inputs(command, summary.inputs);
    command.add_option("--by", summary.by, kGroupingHelp)->type_name("WHAT");
    command.add_option("--top", summary.top, "How many rows to show (default: 10)")
        ->type_name("N")
        ->check(CLI::PositiveNumber.description(""));
    command.add_flag("--json", summary.json, "Print JSON, whatever --top says");
    command.add_flag("--csv", summary.csv, "Print the rows as CSV, whatever --top says");
  }

  void add_report() {
    CLI::App& command =
        add("report", "Write the summary as one web page, with plots",
            "gputape report tape -o report.html", [this] { return run_report(report); });
    command.add_option("-o,--output", report.output, "The page")
        ->required()
        ->type_name("FILE.html");
    add_inputs(command, report.inputs);
  }

  void add_diff() {
    CLI::App& command = add("diff", "Say what takes more or less time in each step of B than of A",
                            "gputape diff before after --steps 5: --fail-above 5%",
                            [this] { return run_diff(diff); });
    diff.inputs.paths.resize(2);
    command.add_option("A", diff.inputs.paths[0], kInputsHelp)->required()->type_name("");
    command.add_option("B", diff.inputs.paths[1], "Likewise")->required()->type_name("");
    add_choice(command, diff.inputs);
    command.add_option("--by", diff.by, kGroupingHelp)->type_name("WHAT");
    command.add_option("--top", diff.top, "How many rows to show (default: 15)")
        ->type_name("N")
        ->check(CLI::PositiveNumber.description(""));
    command
        .add_option("--fail-above", diff.fail_above,
                    "Exit with 3 if the median step or its GPU time rose by more")
        ->type_name("N%");
    command.add_flag("--json", diff.json, "Print JSON, whatever --top says");
  }

  void add_hang() {
    CLI::App& command = add("hang", "Say what a stuck job, run with --hang-timeout, is waiting for",
                            "gputape hang tape", [this] { return run_hang(hang); });
    add_inputs(command, hang.inputs);
    command.add_flag("--json", hang.json, "Print JSON");
  }

  void add_ctl() {
    CLI::App& command =
        add("ctl", "Steer a running job through its folder",
            "gputape ctl tape capture --count 3 -o trace.json.gz", [this] { return run_ctl(ctl); });
    command.add_option("FOLDER", ctl.folder, "The run's folder, or one process's")
        ->required()
        ->type_name("");
    command.add_option("ACTION", ctl.action, "status, start, stop, capture or snapshot")
        ->required()
        ->type_name("");
    command.add_option("--count", ctl.count, "capture: the next N steps")->type_name("N");
    command.add_option("--steps", ctl.steps, "capture: steps A to B-1")->type_name("A:B");
    command.add_option("--duration", ctl.duration, "capture: for this long")->type_name("DURATION");
    command.add_option("--config", ctl.config, "capture: as a Kineto config file says")
        ->type_name("FILE");
    command.add_option("--trace", ctl.trace, "capture: what to record, as for run")
        ->type_name("LIST");
    command.add_option("--last", ctl.last, "snapshot: how far back (default: 30s)")
        ->type_name("DURATION");
    command.add_option("-o,--output", ctl.output, "capture and snapshot: the trace to write")
        ->type_name("TRACE");
    command.add_option("--timeout", ctl.timeout, "How long to wait for an answer (default: 5s)")
        ->type_name("DURATION");
    command.add_flag("--json", ctl.json, "status: print JSON");
  }

  void add_doctor() {
    CLI::App& command =
        add("doctor", "Check that this machine can record, and say what to do if not",
            "gputape doctor --python .venv/bin/python", [this] { return run_doctor(doctor); });
    command.add_option("--python", doctor.python, "The job's Python (default: python3 on PATH)")
        ->type_name("PATH");
    command.add_option("-o,--output", doctor.output, "Where the job will record (default: here)")
        ->type_name("FOLDER");
    command.add_option("--cupti", doctor.cupti, "As for run")->type_name("PATH");
    // How it starts itself under the library.
    command.add_flag("--probe", doctor.is_probe)->group("");
  }

  // For the first word that is not known, if there is one.
  std::optional<std::string> complaint_about(const std::vector<std::string>& words) {
    const auto commands = app.get_subcommands(
        [&](CLI::App* command) { return command->get_name() == words.front(); });
    std::vector<std::string> names;
    if (commands.empty() && !words.front().starts_with('-')) {
      for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
      return "there is no command '" + words.front() + "'" + suggestion(words.front(), names);
    }
    for (const CLI::Option* option : (commands.empty() ? &app : commands.front())->get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    for (const std::string& word : words) {
      const std::string name = word.substr(0, word.find('='));
      if (word == "--") break;
      if (name.starts_with("--") && std::ranges::count(names, name) == 0)
        return "there is no option " + name + suggestion(name, names);
    }
    return std::nullopt;
  }

  void add_info() {
    CLI::App& command =
        add("info", "Show a recording's processes, counts and losses, and how each ended",
            "gputape info --check tape", [this] { return run_info(info); });
    command.add_option("RECORDING", info.inputs, kRecordingHelp)->required()->type_name("");
    command.add_flag("--json", info.json, "Print JSON");
    command.add_flag("--check", info.check, "Exit with 3 if anything is lost or cut short");
  }

  void add_import() {
    CLI::App& command = add("import", "Make a recording of torch.profiler (Kineto) traces",
                            "gputape import rank0.json.gz rank1.json.gz -o tape",
                            [this] { return run_import(import); });
    command.add_option("KINETO.json", import.inputs, "Traces, plain or gzip, one for each process")
        ->required()
        ->type_name("");
    command.add_option("-o,--output", import.output, "A new folder")
        ->required()
        ->type_name("FOLDER");
  }

  // The job's command begins after "--", or at the first word that is no option or value of one.
  void take_job_command(std::vector<std::string>& words) {
    if (words.empty() || words.front() != "run") return;
    auto word = words.begin() + 1;
    while (word != words.end() && word->starts_with('-') && *word != "--") {
      const CLI::Option* option = app.get_subcommand("run")->get_option_no_throw(*word++);
      if (option != nullptr && option->get_items_expected_min() > 0 && word != words.end()) ++word;
    }
    run.command.assign(word != words.end() && *word == "--" ? word + 1 : word, words.end());
    words.erase(word, words.end());
  }

  int execute(std::vector<std::string> words) {
    take_job_command(words);
    const std::string subcommand = words.empty() ? "" : words.front();
    try {
      app.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& help) {
      return app.exit(help);
    } catch (const CLI::ParseError& error) {
      const bool is_known = !app.get_subcommands().empty();
      throw UsageError(complaint_about(words).value_or(error.what()) + "; see gputape " +
                       (is_known ? subcommand + " " : "") + "--help");
    }
    if (chosen) return chosen();
    std::cerr << app.help();
    return kExitUsage;
  }

  CLI::App app{"Records what a CUDA program does, for the whole run, and turns that into traces.",
               "gputape"};
  std::function<int()> chosen;
  RunOptions run;
  ConvertOptions convert;
  InfoOptions info;
  SummaryOptions summary;
  ReportOptions report;
  DiffOptions diff;
  HangOptions hang;
  ImportOptions import;
  CtlOptions ctl;
  DoctorOptions doctor;
};

}  // namespace
}  // namespace gputape

int main(int count, char** arguments) {
  using namespace gputape;
  try {
    const int status = CommandLine().execute({arguments + 1, arguments + count});
    if (std::fflush(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    return status;
  } catch (const UsageError& error) {
    tell(error.what());
    return kExitUsage;
  } catch (const std::exception& error) {
    tell(error.what());
    return kExitError;
  }
}
