#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <stdexcept>
#include <system_error>
#include <vector>

#include <memory>
#include "tools/commands/command.hpp"
#include "tools/commands/errors.hpp"
#include "tools/import/trace_inputs.hpp"
#include "tools/io/human_text.hpp"
#include "tools/io/signal_cleanup.hpp"
#include "tools/launch/object_store.hpp"
#include "tools/recording/find_segments.hpp"
#include "tools/recording/recording.hpp"
#include "tools/terminal/messages.hpp"
#include "writers/segment/folders.hpp"

namespace gputape {
namespace {

struct ImportOptions {
  std::vector<std::string> inputs;
  std::string output;
};

namespace fs = std::filesystem;

void check_output(const std::string& output) {
  if (output.empty() || output == "-") {
    throw UsageError("a recording is a folder; name a new one with -o");
  }
  if (output.find("://") != std::string::npos) {
    throw UsageError(fmt::format(
        "{} is not a local path; import into a local folder, then upload that", output));
  }
  std::error_code ignored;
  if (!fs::exists(output, ignored)) return;
  if (!fs::is_directory(output, ignored) || !fs::is_empty(output, ignored)) {
    throw std::runtime_error(
        fmt::format("{} exists and is not an empty folder; name a new one with -o", output));
  }
}

// The run's folder. Processes are imported into a hidden folder in it, which readers refuse, and
// come out together. Otherwise it takes back all that was made for it and nothing else.
class OutputFolder {
 public:
  explicit OutputFolder(const std::string& path)
      : path_(path), staging_(path_ / kUnfinishedImport) {
    std::error_code ignored;
    for (fs::path folder = path;
         folder.has_relative_path() && !fs::exists(fs::symlink_status(folder, ignored));
         folder = folder.parent_path()) {
      signal_cleanup::add_if_empty(new_folders_.emplace_back(folder));
    }
    signal_cleanup::add(staging_);
  }
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder() {
    std::error_code ignored;
    fs::remove_all(staging_, ignored);
    for (const fs::path& folder : new_folders_) fs::remove(folder, ignored);
    signal_cleanup::forget(staging_);
  }

  [[nodiscard]] std::string staging() const { return staging_; }
  void publish() {
    signal_cleanup::uninterrupted([&] {
      const std::vector<fs::path> processes(fs::directory_iterator(staging_), {});
      for (const fs::path& process : processes) fs::rename(process, path_ / process.filename());
      fs::remove(staging_);
    });
  }

 private:
  fs::path path_;
  fs::path staging_;
  std::vector<fs::path> new_folders_;  // Innermost first.
};

int run_import(const ImportOptions& options) {
  check_output(options.output);
  OutputFolder output(options.output);
  try {
    signal_cleanup::uninterrupted([&] {
      segment::make_folders(options.output);
      segment::make_folders(output.staging());
    });
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("{}; choose another output folder", error.what()));
  }
  std::vector<TraceInput> inputs;
  Downloads downloads;
  for (const std::string& named : options.inputs) {
    const std::string path = downloads.local(named);
    const std::vector<TraceInput> found =
        fs::is_directory(path) ? trace_inputs_at(path) : std::vector<TraceInput>();
    inputs.insert(inputs.end(), found.begin(), found.end());
    if (found.empty()) inputs.push_back({path, true});
  }
  uint64_t records = 0;
  for (const ImportedTrace& trace : import_all(inputs, output.staging())) {
    records += trace.records;
    for (const std::string& warning : trace.warnings) tell(warning);
  }
  const Recording imported = Recording::open({output.staging()});
  for (const ProcessRecording& process : imported.processes) {
    for (const Notice& notice : process.notices)
      tell(fmt::format("warning: {}: {}", process.info.imported_from.view, notice.message.view));
  }
  output.publish();
  tell(fmt::format("imported {} records; next: gputape convert {} -o trace.json.gz", records,
                   shell_quoted(options.output)));
  return 0;
}

}  // namespace

Command import_command() {
  const auto options = std::make_shared<ImportOptions>();
  const std::vector<Argument> arguments = {
      {"TRACE", "", &options->inputs,
       "Traces of torch.profiler, JAX or Nsight Systems, folders of those, or -", kRequired},
      {"-o,--output", "FOLDER", &options->output, "A new folder", kRequired}};
  return {"import", "Make a recording of other profilers' traces",
          "gputape import rank0.json.gz rank1.json.gz -o tape", arguments,
          [options] { return run_import(*options); }};
}

}  // namespace gputape
