// Input: the value of an option, which each option is given. It must refuse it or take it, and what
// we print of a value must be taken back.

#include <stdexcept>
#include <string>

#include "common/settings.hpp"
#include "tests/fuzz/fuzz_target.hpp"
#include "tools/commands/input_options.hpp"

namespace gputape::fuzz {
namespace {

void check(const std::string& value) {
  for (const Option& option : options()) {
    Settings settings;
    try {
      option.apply(settings, value);
    } catch (const std::invalid_argument&) {
      continue;
    }
    require(std::min({settings.delay, settings.duration, settings.keep_time}) >= 0,
            "no duration is negative");
    require(settings.flush_interval > 0, "the flush interval is positive");
    require(settings.memory_limit >= kLeastMemoryLimit, "the memory limit holds");
    if (!settings.trace.empty())
      require(TraceSet::parse(settings.trace.names()) == settings.trace, "a list comes back");
    if (const std::optional<StepRange> steps = settings.steps) {
      const StepRange again = StepRange::parse(steps->text());
      require(steps->first < steps->end, "a range has a step");
      require(again.first == steps->first && again.end == steps->end, "a range comes back");
    }
  }
}

void check_filters(const std::string& value) {
  for (const char* key : {"time=", "steps=", "ranks=", "communication="}) {
    InputOptions options;
    options.take_word(key + value);
    try {
      const InputRequest request = options.parse();
      for (const StepRange ranks : request.ranks)
        require(ranks.first < ranks.end, "a range has a rank");
      const Span span = request.time.within(kSecond);
      require(0 <= span.start && span.start < span.end, "a stretch lasts a while");
    } catch (const std::runtime_error& error) {
      require(std::string_view(error.what()).starts_with("--"), "a refusal names the option");
    }
  }
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string value(data, data + size);
  gputape::fuzz::check(value);
  gputape::fuzz::check_filters(value);
  return 0;
}
