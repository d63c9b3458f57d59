// Input: a Kineto config, which is also tried as a request file of `ctl`. Each must be refused, or
// give a capture that the schedule can carry out.

#include <fstream>
#include <stdexcept>
#include <string>

#include "common/control_messages.hpp"
#include "common/kineto_config.hpp"
#include "inject/windows/schedule.hpp"
#include "tests/fuzz/fuzz_target.hpp"
#include "tests/unit/temporary_folder.hpp"

namespace gputape::fuzz {
namespace {

void carry_out(Capture capture) {
  constexpr Nanoseconds kStart = 1'700'000'000 * kSecond;
  Schedule schedule({TraceSet::defaults(), true, 0, kStart});
  capture.id = "asked";
  if (schedule.request(capture, 3, kStart) != Schedule::Answer::Accepted) return;
  for (int64_t step = 3; step < 12; ++step) {
    const Nanoseconds now = kStart + step * kSecond;
    schedule.set_switched_on(schedule.demand().in_windows);
    schedule.advance(now);
    schedule.on_step_began(step, now);
    schedule.on_step_ended(step, now + kSecond, now + kSecond);
  }
  for (const Schedule::Edge& edge : schedule.take_edges())
    require(edge.times.end == 0 || edge.times.end > edge.times.start, "a window lasts a while");
  require(!schedule.take_done(true).empty(), "a capture is answered");
}

std::optional<Capture> unless_refused(const auto& parse) {
  try {
    return parse();
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

void check(const std::string& text) {
  if (const auto capture = unless_refused([&] { return KinetoConfig::parse(text).capture; })) {
    require(log_file_of(*capture, 1).size() >= capture->log_file.size(), "a trace has its name");
    carry_out(*capture);
  }
  static const testing::TemporaryFolder kFolder;
  const std::string path = kFolder.path() + "/1.request";
  std::ofstream(path) << text;
  const control::Message request = control::Message::read(path).value_or(control::Message());
  if (const auto capture = unless_refused([&] { return control::capture_in(request); }))
    carry_out(*capture);
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gputape::fuzz::check(std::string(data, data + size));
  return 0;
}
