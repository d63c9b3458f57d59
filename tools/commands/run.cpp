#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>
#include <stdexcept>
#include <system_error>
#include <vector>

#include <map>
#include <memory>
#include "common/environment.hpp"
#include "common/file_names.hpp"
#include "common/job_identity.hpp"
#include "common/kineto_config.hpp"
#include "common/settings.hpp"
#include "tools/commands/command.hpp"
#include "tools/commands/errors.hpp"
#include "tools/io/human_text.hpp"
#include "tools/launch/installation.hpp"
#include "tools/launch/job.hpp"
#include "tools/launch/job_folders.hpp"
#include "tools/launch/job_upload.hpp"
#include "tools/launch/object_store.hpp"
#include "tools/launch/output_folder.hpp"
#include "tools/launch/preload.hpp"
#include "tools/launch/python_task.hpp"
#include "tools/launch/run_presence.hpp"
#include "tools/recording/ending.hpp"
#include "tools/telemetry/poller.hpp"
#include "tools/terminal/messages.hpp"

namespace gputape {
namespace {

struct RunOptions {
  std::map<std::string, std::string> given;  // Values by the name of their Option.
  std::vector<std::string> command;
  std::string upload;
  bool no_preload = false;
};

namespace fs = std::filesystem;

// As a shell gives them.
constexpr int kExitCannotExecute = 126;
constexpr int kExitNotFound = 127;

// Checks the options, and leaves each in its variable. Bad variables are for the library to report.
Settings export_options(const RunOptions& run) {
  Settings settings;
  for (const Option& option : options()) {
    const auto given = run.given.find(std::string(option.name));
    const bool is_given = given != run.given.end();
    const std::string value = is_given ? given->second : std::string(variable(option.variable()));
    try {
      if (is_given && value.empty()) throw std::invalid_argument("it is empty");
      if (!value.empty()) option.apply(settings, value);
    } catch (const std::invalid_argument& error) {
      if (is_given) throw UsageError(fmt::format("--{} {}: {}", option.name, value, error.what()));
    }
    if (is_given) set_variable(option.variable(), value);
  }
  if (run.given.contains("cupti")) {
    if (!fs::exists(settings.cupti))
      throw UsageError(fmt::format("--cupti {}: there is no such file", settings.cupti));
    set_variable("GPUTAPE_CUPTI", absolute_path(settings.cupti));
  }
  if (const auto conflict = settings.conflict(); conflict && !run.given.empty())
    throw UsageError(*conflict);
  if (run.given.contains("config")) {
    try {
      KinetoConfig::read(settings.config);
    } catch (const std::invalid_argument& error) {
      throw UsageError(fmt::format("--config {}: {}", settings.config, error.what()));
    }
    set_variable("GPUTAPE_CONFIG", absolute_path(settings.config));
  }
  settings.output = settings.output.empty() ? default_run_folder() : absolute_path(settings.output);
  return settings;
}

void say_what_next(const fs::path& run_folder, size_t processes) {
  std::error_code error;
  const fs::path relative =
      run_folder.lexically_normal().lexically_proximate(fs::current_path(error));
  const bool is_nearby =
      !relative.string().starts_with("..") && !relative.string().starts_with('-');
  const std::string folder = shell_quoted((is_nearby ? relative : run_folder).string());
  tell(fmt::format("recorded {} in {}. Next:", counted(processes, "process"), folder));
  tell(fmt::format("  gputape summary {}", folder));
  tell(fmt::format("  gputape convert {} -o trace.json.gz", folder));
}

// The library reports a list that is bad, in the user's own words.
void trace_telemetry_by_default() {
  constexpr const char* kTraceVariable = "GPUTAPE_TRACE";
  try {
    TraceSet::parse(variable(kTraceVariable));
  } catch (const std::invalid_argument&) {
    return;
  }
  set_variable(kTraceVariable, TraceSet::with_default("telemetry", variable(kTraceVariable)));
}

// Smaller segments arrive sooner.
void prepare_upload(const std::string& url, const Settings& settings) {
  if (!is_store_url(url)) throw UsageError("--upload: expected an s3:// URL");
  if (!settings.on_segment.empty())
    throw UsageError("--upload takes the place of --on-segment; give only one");
  run_python_task({"check-store", url});
  set_variable("GPUTAPE_ON_SEGMENT", upload_hook(url));
  if (variable("GPUTAPE_SEGMENT_SIZE").empty()) set_variable("GPUTAPE_SEGMENT_SIZE", "8MB");
}

int run_run(const RunOptions& options) {
  if (options.command.empty())
    throw UsageError("run needs a command, as in: gputape run -- python train.py");
  const Settings settings = export_options(options);
  if (options.no_preload && settings.cpu)
    throw UsageError("--cpu needs the library from the start, so it does not go with --no-preload");
  if (!options.upload.empty()) prepare_upload(options.upload, settings);
  const std::string library = library_path();
  const JobRunner runner;
  std::optional<std::string> obstacle = injection_conflict(kCudaInjectionVariable);
  if (!obstacle) obstacle = why_unwritable(settings.output);

  RunnerLink* link = nullptr;
  if (obstacle) {
    tell("nothing is recorded: " + *obstacle);
  } else {
    std::string link_path;
    link = RunnerLink::create(link_path);
    // main() has put a stand-in there, which closes on exec.
    if (options.no_preload && fcntl(STDERR_FILENO, F_GETFD) != 0)
      set_variable(kNoStandardErrorVariable, "1");
    set_variable(kRunnerVariable, link_path);
    set_variable(kDefaultOutputVariable, settings.output);
    if (options.given.contains("output")) set_variable(kOutputVariable, settings.output);
    set_variable(kCommandVariable, own_executable());
    trace_telemetry_by_default();
    export_library(library, !options.no_preload);
  }

  const RunPresence presence(settings.output);
  const std::set<fs::path> folders_before = process_folders(settings.output);
  const JobEnd end = runner.run(options.command, link);
  if (end.exec_error != 0) {
    tell(fmt::format("cannot run {}: {}", options.command.front(),
                     std::generic_category().message(end.exec_error)));
    return end.exec_error == ENOENT ? kExitNotFound : kExitCannotExecute;
  }
  // From here on nothing may keep the job's status from being passed on.
  try {
    if (end.wait_status != 0) telemetry::await_last_errors(settings.output);
    std::set<fs::path> new_folders = process_folders(settings.output);
    std::erase_if(new_folders,
                  [&](const fs::path& folder) { return folders_before.contains(folder); });
    note_end(new_folders, end, link);
    if (!options.upload.empty() && !new_folders.empty()) {
      if (!finish_upload(new_folders, options.upload))
        tell(
            fmt::format("warning: the upload is not whole; to finish it, run: gputape upload {} {}",
                        shell_quoted(settings.output), shell_quoted(options.upload)));
    }
    const bool was_told_why = obstacle || (link != nullptr && link->warnings != 0);
    // A launcher may start one of us for each rank.
    const bool speaks = !settings.quiet && rank_from_environment().value_or(0) == 0;
    if (speaks && !new_folders.empty()) {
      say_what_next(settings.output, new_folders.size());
    } else if (speaks && !was_told_why) {
      tell(
          "nothing was recorded, as no process started CUDA or called NVTX; if one should have, "
          "try gputape doctor, or --cpu for PyTorch on the CPU");
    }
  } catch (const std::exception& error) {
    tell(error.what());
  }
  end_like(end.wait_status);
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  std::vector<Argument> arguments;
  for (const Option& option : gputape::options()) {
    const std::string name(option.name);
    std::map<std::string, std::string>& given = options->given;
    Argument::Target target =
        Argument::OnValue([&given, name](const std::string& value) { given[name] = value; });
    if (option.placeholder.empty())
      target = Argument::OnFlag([&given, name] { given[name] = "1"; });
    arguments.push_back({(name == "output" ? "-o,--" : "--") + name,
                         std::string(option.placeholder), target, std::string(option.help)});
  }
  arguments.push_back({"--upload", "URL", &options->upload,
                       "Copy each segment to this s3:// URL, and keep it until it has arrived"});
  arguments.push_back({"--no-preload", "", &options->no_preload,
                       "Leave LD_PRELOAD alone, and let CUDA and NVTX load the library"});
  arguments.push_back({"CMD", "...", {}, "The command and its arguments, after --"});
  return {"run",
          "Record a command and all its descendants",
          "gputape run -o tape --trace +python,+modules -- python train.py",
          arguments,
          [options] { return run_run(*options); },
          &options->command};
}

}  // namespace gputape
