#include "inject/triggers/dynolog.hpp"

#include <unistd.h>

#include <charconv>
#include <stdexcept>

#include "collectors/core/descriptors.hpp"
#include "common/clock.hpp"
#include "common/environment.hpp"
#include "common/kineto_config.hpp"
#include "common/proc.hpp"
#include "inject/triggers/dynolog_messages.hpp"
#include "inject/triggers/dynolog_socket.hpp"

namespace gputape {
namespace {

constexpr int64_t kPollInterval = 500 * kMillisecond;
// The daemon serves one datagram in 10 ms, from all of the host's processes.
constexpr int64_t kExitTimeout = 2 * kSecond;
constexpr size_t kMostPids = 11;

}  // namespace

DynologClient::DynologClient(Recorder& recorder, Windows& windows, const steps::StepCounter& steps,
                             const Control& control)
    : recorder_(recorder),
      windows_(windows),
      steps_(steps),
      control_(control),
      socket_folder_(variable("KINETO_IPC_SOCKET_DIR")),
      trace_folder_(variable("KINETO_ONDEMAND_TRACE_DIR")),
      pids_{getpid()} {
  if (trace_folder_.empty()) trace_folder_ = "/tmp";
  if (!trace_folder_.ends_with('/')) trace_folder_ += '/';
  const std::string_view job = variable("SLURM_JOB_ID");
  std::from_chars(job.begin(), job.end(), job_);
  while (pids_.size() < kMostPids) {
    const auto status = process_status(std::to_string(pids_.back()));
    if (!status || status->parent <= 1) break;
    pids_.push_back(static_cast<int32_t>(status->parent));
  }
  if (!variable("KINETO_USE_DAEMON").empty())
    recorder.warn(
        "PyTorch polls dynolog too, and may take a request first; unset KINETO_USE_DAEMON", false);
}

void DynologClient::start() {
  recorder_.keep_running("gputape-dynolog", "dynolog is not polled", [this] {
    is_running_ = true;
    run();
    is_running_ = false;
  });
}

void DynologClient::run() {
  use_own_descriptors();
  DynologSocket socket(socket_folder_);
  while (socket.awaits_reply() || !(is_leaving_ || recorder_.has_ended())) {
    follow_standard_error();
    // While a capture is under way, the next waits in the daemon.
    if (!socket.awaits_reply()) socket.send(dynolog::request(job_, pids_, !windows_.has_capture()));
    const std::string config = dynolog::config_in(socket.receive(kPollInterval));
    if (!config.empty() && !is_leaving_) take(config);
    if (!socket.awaits_reply() && !is_leaving_) wakeup_.wait_until(monotonic_now() + kPollInterval);
  }
}

void DynologClient::stop_asking() {
  is_leaving_ = true;
  wakeup_.notify();
}

void DynologClient::await_end() const {
  wait_for(kExitTimeout, [&] { return !is_running_; });
}

void DynologClient::take(const std::string& text) {
  const auto warn = [&](const std::string& message) {
    recorder_.warn("dynolog's request: " + message, false);
  };
  KinetoConfig config;
  try {
    config = KinetoConfig::parse(text);
  } catch (const std::invalid_argument& error) {
    return warn(std::string(error.what()) + "; it is rejected");
  }
  for (const std::string& warning : config.warnings) warn(warning);
  if (!config.is_enabled) return;

  Capture& capture = config.capture;
  capture.id = "dynolog-" + std::to_string(++requests_);
  // Anyone who can reach the daemon's port can send one.
  const std::string& path = capture.log_file;
  if (!path.starts_with(trace_folder_) || path.find("..") != std::string::npos) {
    const std::string fallback = trace_folder_ + "libkineto_activities.json";
    if (!path.empty()) warn(path + " is not in " + trace_folder_ + "; writing beside " + fallback);
    capture.log_file = fallback;
  }
  if (const std::string lack = control_.lack_for(capture); !lack.empty()) warn(lack);
  if (capture.steps && !steps_.has_steps()) {
    warn("this process cannot capture steps: " + control_.lack_of_steps() + "; it goes by time");
    capture.steps.reset();
    capture.duration = std::max(capture.duration, kMillisecond);
  }
  if (windows_.request(std::move(capture), steps_) != Windows::Answer::Accepted)
    warn("busy with another capture; it is dropped");
}

}  // namespace gputape
