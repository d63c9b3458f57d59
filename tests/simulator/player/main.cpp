// Starts the simulated driver, which injects any tracer, and plays a script through CUPTI.
#include <charconv>
#include <ctime>
#include <fstream>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string_view>

#include "tests/simulator/driver/driver.hpp"
#include "tests/simulator/player/player.hpp"

namespace cudasim {
namespace {

constexpr const char* kUsage = R"(usage: replay SCRIPT [options]
  --records N   repeat the script until N records have been played
  --pace N      play at most N records a second
  --jitter N    vary the times of each repeat by up to N percent (5)
  --seed N      of the jitter (1)
  --stats       end with one line of JSON: counts, CPU time and memory
)";

struct Arguments {
  std::string script;
  PlayOptions play;
  bool stats = false;
};

bool parse_number(std::string_view text, uint64_t& value) {
  const auto parsed = std::from_chars(text.begin(), text.end(), value);
  return parsed.ec == std::errc() && parsed.ptr == text.end();
}

bool parse(const std::vector<std::string_view>& words, Arguments& arguments) {
  const std::map<std::string_view, uint64_t*> numbers = {
      {"--records", &arguments.play.records},
      {"--pace", &arguments.play.per_second},
      {"--jitter", &arguments.play.jitter_percent},
      {"--seed", &arguments.play.seed}};
  for (size_t i = 0; i < words.size(); ++i) {
    if (const auto option = numbers.find(words[i]); option != numbers.end()) {
      ++i;
      if (i == words.size() || !parse_number(words[i], *option->second)) return false;
    } else if (words[i] == "--stats") {
      arguments.stats = true;
    } else if (arguments.script.empty() && !words[i].starts_with('-')) {
      arguments.script = words[i];
    } else {
      return false;
    }
  }
  return !arguments.script.empty() && arguments.play.jitter_percent < 100;
}

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * Nanos{1'000'000'000} + time.tv_nsec;
}

// Not getrusage, whose figure includes the program that ran before exec.
uint64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  uint64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

void run(const Arguments& arguments) {
  // Kernel names must stay valid while exit handlers flush.
  static auto* const script = new Script;
  std::ifstream file(arguments.script);
  if (!file) throw std::runtime_error("cannot be read");
  read_script(file, *script);

  replace_devices(script->devices);
  if (cuInit(0) != CUDA_SUCCESS) throw std::runtime_error("cuInit failed");
  for (const Place& context : script->contexts) open_context(context);

  const Nanos thread_cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const Nanos process_cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  const Nanos began = now();
  const uint64_t played = play(script->steps, arguments.play);
  if (!arguments.stats) return;
  std::cout << R"({"played": )" << played << R"(, "records": )"
            << (tool() != nullptr ? tool()->records_written() : 0) << R"(, "wall_ns": )"
            << now() - began << R"(, "thread_cpu_ns": )"
            << read_clock(CLOCK_THREAD_CPUTIME_ID) - thread_cpu << R"(, "process_cpu_ns": )"
            << read_clock(CLOCK_PROCESS_CPUTIME_ID) - process_cpu << R"(, "peak_rss_bytes": )"
            << peak_resident_bytes() << R"(, "main_returned_ns": )" << now() << "}\n"
            << std::flush;
}

}  // namespace
}  // namespace cudasim

int main(int argc, char** argv) {
  cudasim::Arguments arguments;
  try {
    if (!cudasim::parse({argv + 1, argv + argc}, arguments)) {
      std::cerr << cudasim::kUsage;
      return 2;
    }
    cudasim::run(arguments);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "replay: " << arguments.script << ": " << error.what() << '\n';
    return 1;
  }
}
