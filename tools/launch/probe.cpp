#include "tools/launch/probe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "common/environment.hpp"
#include "common/settings.hpp"
#include "tools/io/child_process.hpp"
#include "tools/io/human_text.hpp"
#include "tools/io/temporary_folder.hpp"
#include "tools/launch/preload.hpp"
#include "tools/model/join.hpp"
#include "tools/recording/find_segments.hpp"

namespace gputape {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kProbeSeconds = 180;

[[noreturn]] void become_probe(const std::vector<std::string>& command, const std::string& folder,
                               const std::string& cupti) {
  // NOLINTBEGIN(concurrency-mt-unsafe): a forked child has one thread.
  for (const Option& option : options()) unsetenv(option.variable().c_str());
  setenv(kOutputVariable, (folder + "/run").c_str(), 1);
  setenv("GPUTAPE_CPU", "1", 1);
  setenv("GPUTAPE_TRACE", "+shapes,+python,+modules,+native", 1);
  if (!cupti.empty()) setenv("GPUTAPE_CUPTI", cupti.c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
  export_library(library_path());
  const int output = open((folder + "/output").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  const std::vector<char*> arguments = arguments_of(command);
  alarm(kProbeSeconds);
  execvp(arguments.front(), arguments.data());
  _exit(127);
}

}  // namespace

Probe run_probe(const std::vector<std::string>& command, const std::string& cupti) {
  const TemporaryFolder folder;
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) become_probe(command, folder.path(), cupti);
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start " + command.front());

  Probe probe;
  if (WIFSIGNALED(status)) probe.failure = "it died of " + signal_text(WTERMSIG(status));
  if (WIFEXITED(status) && status != 0)
    probe.failure = fmt::format("it exited with status {}", WEXITSTATUS(status));
  std::ifstream output(folder.path() + "/output");
  for (std::string line; std::getline(output, line);) {
    if (const size_t equals = line.find('='); equals != std::string::npos)
      probe.facts[line.substr(0, equals)] = line.substr(equals + 1);
  }
  if (const std::string run = folder.path() + "/run";
      fs::exists(run) && !find_segments(run).empty()) {
    const Recording recording = Recording::open({run});
    for (const ProcessRecording& process : recording.processes) {
      for (const Notice& notice : process.notices)
        probe.warnings.emplace(notice.topic, notice.message.view);
    }
    for (const ReadStats& stats : count_records(recording)) {
      for (const auto& [kind, count] : stats.records_of_kind) probe.records[kind] += count;
    }
  }
  return probe;
}

}  // namespace gputape
