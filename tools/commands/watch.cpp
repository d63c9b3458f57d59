#include <fmt/format.h>

#include <charconv>
#include <filesystem>
#include <memory>
#include <thread>
#include <utility>

#include "common/clock.hpp"
#include "common/file_names.hpp"
#include "tools/commands/command.hpp"
#include "tools/commands/errors.hpp"
#include "tools/commands/flight_recorder.hpp"
#include "tools/commands/input_options.hpp"
#include "tools/commands/watch_display.hpp"
#include "tools/io/output_file.hpp"
#include "tools/launch/python_task.hpp"
#include "tools/launch/run_presence.hpp"
#include "tools/live/metrics.hpp"

namespace gputape {
namespace {

namespace fs = std::filesystem;

constexpr Nanoseconds kPeriod = 500 * kMillisecond;
constexpr Nanoseconds kPeriodOfLines = 2 * kSecond;
// A shared file system may fail for a moment, and a new segment may be seen half made.
constexpr int kMostFailuresInARow = 20;

struct WatchOptions {
  std::string folder;
  InputOptions inputs;
  std::string metrics_file;
  std::string listen;
  std::string on_slow_step;
  std::string output;
  std::string save_every = "1m";
  bool stay = false;
};

FlightRecorder::Options flight_options(const WatchOptions& options) {
  FlightRecorder::Options flight{absolute_path(options.folder), absolute_path(options.output)};
  const std::string_view text = options.on_slow_step;
  const std::string_view rest(std::from_chars(text.begin(), text.end(), flight.factor).ptr,
                              text.end());
  if (!(flight.factor > 1 && flight.factor < 1e9) || (!rest.empty() && rest != "x"))
    throw UsageError(fmt::format("--on-slow-step {}: expected a factor above 1, such as 2x", text));
  try {
    flight.interval = parse_duration(options.save_every);
  } catch (const std::invalid_argument& error) {
    throw UsageError(fmt::format("--save-every {}: {}", options.save_every, error.what()));
  }
  return flight;
}

// Another process serves the latest metrics, so that no client can hold up the watch.
class MetricsServer {
 public:
  MetricsServer(const std::string& address, std::string_view metrics) {
    write_whole_file(path_, metrics);
    server_.emplace(python_command({"serve-metrics", path_, address}));
  }
  void publish(std::string_view metrics) {
    if (const std::optional<int> status = server_->status_if_ended()) throw TaskFailed(*status);
    write_whole_file(path_, metrics);
  }

 private:
  TemporaryFolder folder_;
  const std::string path_ = folder_.path() + "/metrics";
  std::optional<ChildProcess> server_;
};

int run_watch(const WatchOptions& options) {
  if (options.on_slow_step.empty() != options.output.empty())
    throw UsageError("--on-slow-step and -o go together, as in --on-slow-step 2x -o slow-steps");
  if (options.folder.find("://") != std::string::npos ||
      (fs::exists(options.folder) && !fs::is_directory(options.folder)))
    throw UsageError(
        "watch follows the local folder that a job records in; for anything else, try gputape "
        "summary");
  WatchDisplay display;
  std::optional<FlightRecorder> flight;
  if (!options.output.empty())
    flight.emplace(flight_options(options), std::bind_front(&WatchDisplay::say, &display));
  live::LiveJob job(options.folder, options.inputs.parse().filter.communication,
                    [&](const live::LiveProcess& process, const live::LiveStep& step) {
                      if (flight) flight->note_step(process, step);
                    });
  std::optional<MetricsServer> server;
  if (!options.listen.empty()) server.emplace(options.listen, live::metrics_text(job));

  int failures = 0;
  bool is_writing = true;
  for (Nanoseconds next_look = monotonic_now(), next_lines = 0;;) {
    const bool had_begun = job.has_begun();
    const bool is_first_look = next_lines == 0;
    // It takes two looks to end, since a `gputape run` may have been started along with us.
    const bool may_go_on =
        !job.has_ended() || options.stay || server || RunPresence::exists_for(options.folder);
    try {
      job.update();
      failures = 0;
    } catch (const std::runtime_error&) {
      if (++failures == kMostFailuresInARow) throw;
    }
    if (is_first_look && !job.has_begun())
      display.say("waiting for a job to record in " + options.folder);
    if (!had_begun && job.has_skipped_backlog())
      display.say("note: the job has run for long, so the totals leave out its earlier part");
    const std::string metrics =
        server || !options.metrics_file.empty() ? live::metrics_text(job) : "";
    try {
      if (!options.metrics_file.empty()) write_whole_file(options.metrics_file, metrics);
      is_writing = true;
    } catch (const std::runtime_error& error) {
      if (is_first_look) throw;
      if (std::exchange(is_writing, false))
        display.say(std::string("warning: ") + error.what() + "; it is tried again");
    }
    if (server) server->publish(metrics);
    if (flight) flight->tend(job);
    if (is_interactive() || job.has_ended() || !had_begun || monotonic_now() >= next_lines) {
      display.show(job);
      next_lines = monotonic_now() + kPeriodOfLines;
    }
    if (job.has_ended() && !may_go_on && !(flight && flight->is_saving())) return 0;
    next_look = std::max(next_look + kPeriod, monotonic_now());
    std::this_thread::sleep_for(std::chrono::nanoseconds(next_look - monotonic_now()));
  }
}

}  // namespace

Command watch_command() {
  const auto options = std::make_shared<WatchOptions>();
  const std::vector<Argument> arguments = {
      {"FOLDER", "", &options->folder, "Where a job records, or is about to", kRequired},
      {"--metrics-file", "FILE", &options->metrics_file, "Keep Prometheus metrics in this file"},
      {"--listen", "ADDRESS", &options->listen,
       "Serve them at PORT on loopback, or at HOST:PORT, until interrupted"},
      {"--on-slow-step", "FACTOR", &options->on_slow_step,
       "Save the trace and explanation of a step that takes so many times the usual, or of a hang"},
      {"-o,--output", "FOLDER", &options->output, "Where to save those"},
      {"--save-every", "DURATION", &options->save_every,
       "How long to wait between two of those (default: 1m)"},
      {"--stay", "", &options->stay,
       "Go on when all processes have ended, as for a job that is requeued"},
      options->inputs.communication_argument()};
  return {"watch", "Follow a running job, and give its figures to Prometheus",
          "gputape watch tape --listen 9400 --on-slow-step 2x -o slow-steps", arguments,
          [options] { return run_watch(*options); }};
}

}  // namespace gputape
