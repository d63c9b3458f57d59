#include "collectors/telemetry/telemetry_source.hpp"

#include <set>
#include <system_error>

#include "collectors/core/descriptors.hpp"
#include "collectors/core/sanitizers.hpp"
#include "collectors/core/wakeup.hpp"
#include "common/hex.hpp"

namespace gputape::telemetry {
namespace {

constexpr int64_t kPause = 20 * kMillisecond;
constexpr int64_t kStartTimeout = 10 * kSecond;
constexpr int64_t kLongestSleep = 250 * kMillisecond;
// A poller goes with the last process that it served, and may be another's that was killed.
constexpr int kMostPollers = 4;

// As NVML spells it. CUPTI gives that of the whole card for a MIG instance too.
std::string uuid_text(std::string_view bytes) {
  std::string text = "GPU";
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (at == 0 || at == 4 || at == 6 || at == 8 || at == 10) text += '-';
    text += to_hex(bytes.substr(at, 1));
  }
  return text;
}

}  // namespace

void TelemetrySource::give_up(const std::string& cause) {
  context_.host.warn("telemetry is not recorded: " + cause + "; --trace -telemetry leaves it out",
                     false, Topic::Telemetry);
}

void TelemetrySource::switch_to(Demand /*demand*/) {
  if (has_thread_ || !context_.settings.trace.has(Traced::Telemetry) ||
      context_.host.gpus_in_use().empty() || context_.host.folder().empty())
    return;
  has_thread_ = true;
  try {
    context_.host.start_thread("gputape-nvml", "telemetry has stopped", [this] { run(); });
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
}

void TelemetrySource::run() {
  // The job could otherwise close the socket, and its children would keep it open after a crash.
  // Under ThreadSanitizer, none of our threads has descriptors of its own.
  if (!use_own_descriptors() && !job_has_thread_sanitizer())
    return give_up("this kernel gives a thread no descriptors of its own");
  try {
    for (int pollers = 0; pollers < kMostPollers && !is_stopped_; ++pollers) {
      Socket poller = reach_poller();
      if (!poller.is_open())
        return give_up("the gputape command, which polls NVML, did not start; put it on PATH");
      listen(poller);
    }
    if (!is_stopped_) give_up("the process that polls NVML keeps ending");
  } catch (const std::runtime_error& error) {
    give_up(std::string("the process that polls NVML cannot be started (") + error.what() + ")");
  }
}

Socket TelemetrySource::reach_poller() {
  const std::string address = address_for(context_.settings.output);
  Wakeup never;
  for (int64_t waited = 0;; waited += kPause) {
    Socket poller = Socket::connect_to(address);
    if (poller.is_open() || waited >= kStartTimeout) return poller;
    if (waited == 0) start_poller_(address);
    never.wait_until(monotonic_now() + kPause);
    follow_standard_error();
  }
}

void TelemetrySource::listen(Socket& poller) {
  poller.send(Message::with_text(Message::Kind::Folder, context_.host.folder()));
  std::set<uint32_t> watched;
  while (poller.is_open() && !is_stopped_) {
    for (const Device& gpu : context_.host.gpus_in_use()) {
      if (watched.insert(gpu.id).second)
        poller.send(Message::with_text(Message::Kind::Watch, uuid_text(gpu.uuid.view), gpu.id));
    }
    if (const std::optional<Message> message = poller.receive(kLongestSleep)) {
      message->kind == Message::Kind::Note
          ? context_.host.warn(message->text.data(), false, Topic::Telemetry)
          : record(*message);
    }
    follow_standard_error();
  }
}

void TelemetrySource::record(const Message& reading) {
  if (!context_.links.collecting.load().has(Traced::Telemetry)) return;
  const Nanoseconds time = context_.host.now() - (monotonic_now() - reading.time);
  for (size_t index = 0; index < kGauges.size(); ++index) {
    if (const std::optional<double> value = reading.values.all[index]) {
      records_.add(CounterSample{
          {time, time}, kGauges[index].name, kGauges[index].unit, reading.device, *value});
    }
  }
}

}  // namespace gputape::telemetry
