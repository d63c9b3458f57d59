#include "tools/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "common/environment.hpp"
#include "common/kineto_config.hpp"
#include "common/proc.hpp"
#include "common/settings.hpp"
#include "tools/errors.hpp"
#include "tools/job.hpp"
#include "tools/lib.hpp"
#include "tools/recording/ending.hpp"
#include "tools/words.hpp"

namespace gputape {
namespace {

namespace fs = std::filesystem;

// As a shell gives them.
constexpr int kExitCannotExecute = 126;
constexpr int kExitNotFound = 127;

void set_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
}

void append_to_variable(const char* name, std::string_view item) {
  const std::string_view before = variable(name);
  set_variable(name, fmt::format("{}{}{}", before, before.empty() ? "" : ":", item));
}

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

}  // namespace

fs::path nearest_existing(fs::path path) {
  for (std::error_code error; !fs::exists(path, error) && path.has_relative_path();)
    path = path.parent_path();
  return path;
}

// The job makes the folder, and only if it has something to record.
std::optional<std::string> why_unwritable(const fs::path& folder) {
  std::error_code error;
  const fs::path existing = nearest_existing(folder);
  const bool is_folder = fs::is_directory(existing, error);
  if (is_folder && access(existing.c_str(), W_OK | X_OK) == 0) return std::nullopt;
  const std::string cause = std::generic_category().message(is_folder ? errno : ENOTDIR);
  return fmt::format("cannot write in {}: {}; choose a writable folder with -o", existing.string(),
                     cause);
}

// Both injection variables too, so that a library which starts CUDA in its constructor is traced.
void export_library(const std::string& library) {
  set_variable(kCudaInjectionVariable, library);
  if (!injection_conflict(kNvtxInjectionVariable)) set_variable(kNvtxInjectionVariable, library);
  // The loader splits LD_PRELOAD at blanks and colons, and LD_LIBRARY_PATH only at colons.
  if (library.find_first_of(" :") == std::string::npos) {
    append_to_variable("LD_PRELOAD", library);
  } else if (library.find_first_of(":;") == std::string::npos) {
    append_to_variable("LD_LIBRARY_PATH", fs::path(library).parent_path().string());
    append_to_variable("LD_PRELOAD", kLibraryName);
  }
}

namespace {

std::set<fs::path> process_folders(const fs::path& run_folder) {
  std::error_code error;
  std::set<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(run_folder, error)) {
    if (entry.is_directory(error)) folders.insert(entry.path());
  }
  return folders;
}

// After an exec the job has several folders, and the status belongs to the last.
void note_end(const std::set<fs::path>& new_folders, const JobEnd& end) {
  std::optional<std::pair<Nanoseconds, fs::path>> latest;
  for (const fs::path& folder : new_folders) {
    if (folder.filename().string().find(fmt::format("-{}-", end.pid)) == std::string::npos)
      continue;
    try {
      // Any segment says whose it is, and the first is whole more often than the last.
      const std::vector<std::string> segments = find_segments(folder);
      if (segments.empty()) continue;
      const Recording recording = Recording::open({segments.front()});
      const Process& process = recording.processes.front().process;
      if (process.pid != static_cast<uint32_t>(end.pid) || process.pid_space.view != pid_space())
        continue;
      latest = std::max(latest, std::optional(std::pair(process.started, folder)));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `info` will report it.
    }
  }
  if (latest) note_wait_status(latest->second, end.wait_status);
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

}  // namespace

int run_run(const RunOptions& options) {
  if (options.command.empty())
    throw UsageError("run needs a command, as in: gputape run -- python train.py");
  const Settings settings = export_options(options);
  const std::string library = library_path();
  std::optional<std::string> obstacle = injection_conflict(kCudaInjectionVariable);
  if (!obstacle) obstacle = why_unwritable(settings.output);

  RunnerLink* link = nullptr;
  if (obstacle) {
    tell("nothing is recorded: " + *obstacle);
  } else {
    std::string link_path;
    link = RunnerLink::create(link_path);
    set_variable(kRunnerVariable, link_path);
    set_variable(kDefaultOutputVariable, settings.output);
    if (options.given.contains("output")) set_variable(kOutputVariable, settings.output);
    set_variable(kCommandVariable, link_target("/proc/self/exe"));
    export_library(library);
  }

  const std::set<fs::path> folders_before = process_folders(settings.output);
  const JobEnd end = run_job(options.command, link);
  if (end.exec_error != 0) {
    tell(fmt::format("cannot run {}: {}", options.command.front(),
                     std::generic_category().message(end.exec_error)));
    return end.exec_error == ENOENT ? kExitNotFound : kExitCannotExecute;
  }
  // From here on nothing may keep the job's status from being passed on.
  try {
    std::set<fs::path> new_folders = process_folders(settings.output);
    std::erase_if(new_folders,
                  [&](const fs::path& folder) { return folders_before.contains(folder); });
    note_end(new_folders, end);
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

}  // namespace gputape
