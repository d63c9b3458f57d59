// The command line. Each subcommand's work is in the file of its name.

#include <CLI/CLI.hpp>

#include <functional>

#include "common/settings.hpp"
#include "tools/convert.hpp"
#include "tools/errors.hpp"
#include "tools/import.hpp"
#include "tools/info.hpp"
#include "tools/lib.hpp"
#include "tools/run.hpp"

namespace gputape {
namespace {

constexpr const char* kRecordingHelp = "A run's folder, a process's folder, or segments";

struct CommandLine {
  CommandLine() {
    app.set_version_flag("--version", "gputape " GPUTAPE_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Example: gputape run -- python train.py");
    add_run();
    add_convert();
    add_info();
    add_import();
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
                            "gputape run -o tape --trace +alloc -- python train.py",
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

  void add_convert() {
    CLI::App& command = add("convert", "Make a Chrome or Perfetto trace of a recording",
                            "gputape convert tape --time 10s:12s -o trace.json.gz",
                            [this] { return run_convert(convert); });
    command.add_option("RECORDING", convert.inputs, kRecordingHelp)->required()->type_name("");
    command
        .add_option("-o,--output", convert.output,
                    "A .json, .json.gz or .pftrace file, or - for JSON on standard output")
        ->required()
        ->type_name("OUT");
    command
        .add_option("--time", convert.time,
                    "Only this stretch, from the start of the run; -30s: is the last 30 seconds")
        ->type_name("A:B");
    command
        .add_option("--split", convert.split,
                    "Write parts of at most this size, uncompressed, that each open alone")
        ->type_name("SIZE");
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
    std::ranges::reverse(words);
    try {
      app.parse(words);
    } catch (const CLI::Success& help) {
      return app.exit(help);
    } catch (const CLI::ParseError& error) {
      const bool is_known = !app.get_subcommands().empty();
      throw UsageError(std::string(error.what()) + "; see gputape " +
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
  ImportOptions import;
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
