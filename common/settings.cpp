#include "common/settings.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace gputape {
namespace {

int64_t duration_from(std::string_view text, int64_t least) {
  const int64_t value = parse_duration(text);
  if (value < least) throw std::invalid_argument("expected at least " + duration_text(least));
  return value;
}

uint64_t size_from(std::string_view text, uint64_t least) {
  const uint64_t value = parse_size(text);
  if (value < least) throw std::invalid_argument("expected at least " + size_text(least));
  return value;
}

bool parse_switch(std::string_view text) {
  if (text == "1" || text == "true" || text == "yes" || text == "on") return true;
  if (text == "0" || text == "false" || text == "no" || text == "off") return false;
  throw std::invalid_argument("expected 1 or 0");
}

std::string local_path(std::string_view text) {
  if (text.find("://") != std::string_view::npos) {
    throw std::invalid_argument(
        "expected a local folder; --upload or --on-segment can upload each segment");
  }
  return std::string(text);
}

using Value = std::string_view;

constexpr auto kOptions = std::to_array<Option>({
    {"output", "FOLDER", "Where to record (default: gputape-JOBID, or gputape-DATE-TIME-PID)",
     [](Settings& settings, Value value) { settings.output = local_path(value); }},
    {"trace", "LIST",
     "What to record, or +name and -name to change the default. On: kernel, memcpy, memset, api, "
     "sync, overhead, nvtx, steps, ops, samples, gc, compile, memory. Off: api-all, alloc, shapes, "
     "python, modules, native, memory-events, counters, and telemetry, which gputape run turns on",
     [](Settings& settings, Value value) { settings.trace = TraceSet::parse(value); }},
    {"light", "",
     "For production: observe operators and stacks only in the first steps and in one of 101",
     [](Settings& settings, Value value) { settings.light = parse_switch(value); }},
    {"cpu", "", "Also record PyTorch processes that never start CUDA",
     [](Settings& settings, Value value) { settings.cpu = parse_switch(value); }},
    {"step-on", "RANGE",
     "An NVTX or record_function name that is a step; a final * matches anything",
     [](Settings& settings, Value value) { settings.step_on = value; }},
    {"paused", "", "Record nothing until gputape ctl, dynolog or gputape_start() asks",
     [](Settings& settings, Value value) { settings.paused = parse_switch(value); }},
    {"delay", "DURATION", "Start recording this long after CUDA starts",
     [](Settings& settings, Value value) { settings.delay = parse_duration(value); }},
    {"duration", "DURATION", "Stop recording after this long",
     [](Settings& settings, Value value) { settings.duration = duration_from(value, 1); }},
    {"steps", "A:B", "Record steps A to B-1, counting from 0",
     [](Settings& settings, Value value) { settings.steps = StepRange::parse(value); }},
    {"every", "N", "Repeat the --steps window every N steps",
     [](Settings& settings, Value value) {
       if (parse_count(value) == 0) throw std::invalid_argument("expected at least 1");
       settings.every = parse_count(value);
     }},
    {"capture-range", "cuda-profiler", "Record between cudaProfilerStart and cudaProfilerStop",
     [](Settings& settings, Value value) {
       if (value != "cuda-profiler") throw std::invalid_argument("expected cuda-profiler");
       settings.capture_range = true;
     }},
    {"config", "FILE", "Record the window that a Kineto config file describes",
     [](Settings& settings, Value value) { settings.config = value; }},
    {"dynolog", "", "Take requests from `dyno gputrace`",
     [](Settings& settings, Value value) { settings.dynolog = parse_switch(value); }},
    {"hang-timeout", "DURATION", "Save what `gputape hang` needs if no GPU work ends for this long",
     [](Settings& settings, Value value) {
       settings.hang_timeout = duration_from(value, 100 * kMillisecond);
     }},
    {"cupti", "PATH", "The libcupti.so to use, or its folder, unless the job has loaded one",
     [](Settings& settings, Value value) { settings.cupti = value; }},
    {"flush-interval", "DURATION", "How often records are written (default: 1s)",
     [](Settings& settings, Value value) {
       settings.flush_interval = duration_from(value, kMillisecond);
     }},
    {"memory-limit", "SIZE", "Memory for records that wait for the disk (default: 64MB)",
     [](Settings& settings, Value value) {
       settings.memory_limit = size_from(value, kLeastMemoryLimit);
     }},
    {"segment-size", "SIZE", "When to start a new segment file (default: 64MB)",
     [](Settings& settings, Value value) { settings.segment_size = size_from(value, 1'000); }},
    {"keep-size", "SIZE",
     "Delete a process's oldest segments beyond this (default: 10GB; 0: never)",
     [](Settings& settings, Value value) { settings.keep_size = parse_size(value); }},
    {"keep-time", "DURATION", "Delete segments older than this (default: never)",
     [](Settings& settings, Value value) { settings.keep_time = parse_duration(value); }},
    {"keep-free", "SIZE", "Stop when the disk has less free (default: 5% of it, at most 2GB)",
     [](Settings& settings, Value value) { settings.keep_free = parse_size(value); }},
    {"on-segment", "CMD", "Run CMD, untraced, with the path of each finished segment appended",
     [](Settings& settings, Value value) { settings.on_segment = value; }},
    {"quiet", "", "Print only warnings",
     [](Settings& settings, Value value) { settings.quiet = parse_switch(value); }},
});

}  // namespace

bool Settings::starts_closed() const {
  return paused || delay != 0 || steps || capture_range || !config.empty();
}

std::optional<std::string> Settings::conflict() const {
  const int openers = int{paused || capture_range} + int{delay != 0} + int{steps.has_value()} +
                      int{!config.empty()};
  if (openers > 1) {
    return "--delay, --steps, --config and --paused (or --capture-range) each say when to start; "
           "give only one";
  }
  if (duration != 0 && (steps || !config.empty()))
    return "--duration does not go with --steps or --config, which have their own end; drop it";
  if (every != 0 && (!steps || steps->count() > every))
    return "--every N repeats a window of at most N steps; give one with --steps A:B";
  if ((steps || !step_on.empty()) && !trace.has(Traced::Steps))
    return "--steps and --step-on need steps to be counted; add steps to --trace";
  if (light && !trace.has(Traced::Steps))
    return "--light needs steps to be counted; add steps to --trace";
  return std::nullopt;
}

std::string Option::variable() const {
  std::string text = "GPUTAPE_";
  for (const char letter : name)
    text += letter == '-' ? '_' : static_cast<char>(letter - 'a' + 'A');
  return text;
}

std::span<const Option> options() { return kOptions; }

}  // namespace gputape
