#include "inject/recorder/facts.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/clock.hpp"
#include "common/environment.hpp"
#include "common/job_identity.hpp"
#include "common/proc.hpp"

// Every Go program that can call C exports it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void _cgo_topofstack();

namespace gputape {
namespace {

// A job that resets its device in a loop makes contexts without end. Segments keep the older ones.
constexpr size_t kMaxContexts = 4096;
constexpr size_t kMaxLateNames = 1024;
constexpr ptrdiff_t kMaxNotices = 64;
// Earlier blocks of facts have the older ones.
constexpr size_t kRepeatedWindows = 64;
constexpr size_t kMaxWindows = 32768;

}  // namespace

Facts::Facts(const Settings& settings, clockid_t clock) {
  utsname system{};
  uname(&system);
  process_.host = keep(system.nodename);
  // Not its arguments, which may hold secrets.
  process_.command = keep(program_invocation_short_name);
  process_.pid = getpid();
  process_.parent_pid = getppid();
  process_.pid_space = keep(pid_space());
  process_.start_ticks = process_status("self").value_or(ProcessStatus{}).start_ticks;
  process_.started = read_clock(clock);
  if (clock != CLOCK_REALTIME) process_.wall_offset = read_clock(CLOCK_REALTIME) - process_.started;
  process_.rank = rank_from_environment().value_or(kNoRank);
  process_.world_size = world_size_from_environment();
  process_.job = keep(job_id());
  process_.traced = keep(settings.trace.names());
  process_.windowed = settings.starts_closed();
  process_.is_light = settings.light;
  process_.is_go = _cgo_topofstack != nullptr;
  process_.writer_version = GPUTAPE_VERSION;
}

Process Facts::process() {
  const std::lock_guard lock(mutex_);
  return process_;
}

std::vector<Device> Facts::gpus_in_use() {
  const std::lock_guard lock(mutex_);
  std::vector<Device> used;
  for (const auto& [id, device] : devices_) {
    if (std::ranges::find(contexts_, id, &Context::device) != contexts_.end())
      used.push_back(device);
  }
  return used;
}

void Facts::set_versions(uint32_t cupti, uint32_t driver) {
  const std::lock_guard lock(mutex_);
  process_.cupti_version = cupti;
  process_.driver_version = driver;
  changed_ = true;
}

void Facts::set_rank(int64_t rank, uint32_t world_size) {
  const std::lock_guard lock(mutex_);
  changed_ = changed_ || process_.rank != rank || process_.world_size != world_size;
  process_.rank = rank;
  process_.world_size = world_size;
}

void Facts::add(const Device& device) {
  const std::lock_guard lock(mutex_);
  Device& kept = devices_[device.id] = device;
  kept.name = keep(device.name.view);
  kept.uuid = keep(device.uuid.view);
  changed_ = true;
}

void Facts::add(const Context& context) {
  const std::lock_guard lock(mutex_);
  // Each window lists them again.
  const auto same = [&](const Context& known) {
    return known.id == context.id && known.device == context.device;
  };
  if (std::ranges::any_of(contexts_, same)) return;
  if (contexts_.size() == kMaxContexts) contexts_.pop_front();
  contexts_.push_back(context);
  changed_ = true;
}

void Facts::add_late_name(const Frame& frame) {
  const std::lock_guard lock(mutex_);
  if (late_names_.size() == kMaxLateNames) return;
  late_names_.push_back(frame);
  changed_ = true;
}

bool Facts::add_notice(const Notice& notice) {
  const std::lock_guard lock(mutex_);
  // Each sort has a limit of its own, so that chatter cannot crowd out the news of a loss.
  if (std::ranges::count(notices_, notice.cuts_short, &Notice::cuts_short) == kMaxNotices ||
      std::ranges::count(notices_, notice.message, &Notice::message) != 0)
    return false;
  notices_.emplace_back(notice).message = keep(notice.message.view);
  changed_ = true;
  return true;
}

void Facts::set_end(End end) {
  const std::lock_guard lock(mutex_);
  end_ = end;
  changed_ = true;
}

void Facts::set_window(const Window& window) {
  const std::lock_guard lock(mutex_);
  if (windows_.size() == kMaxWindows && !windows_.contains(window.number)) {
    // The disk is not keeping up. The latest window grows to cover this one too.
    auto latest = windows_.extract(std::prev(windows_.end()));
    latest.key() = latest.mapped().times.number = window.number;
    windows_.insert(std::move(latest));
  }
  const auto [entry, is_new] =
      windows_.try_emplace(window.number, window, std::string(window.capture.view));
  KeptWindow& kept = entry->second;
  kept.times.closed = window.closed;
  kept.times.traced = keep(window.traced.view);
  kept.times.capture = kept.capture;
  kept.is_encoded = false;
  changed_ = true;
}

void Facts::set_windowed() {
  const std::lock_guard lock(mutex_);
  process_.windowed = changed_ = true;
}

void Facts::set_stall(StallReport report) {
  const std::lock_guard lock(mutex_);
  stall_ = std::move(report);
  changed_ = true;
}

bool Facts::encode_if_changed(segment::BlockEncoder& encoder) {
  const std::lock_guard lock(mutex_);
  if (!changed_) return false;
  changed_ = false;
  encoder.add(process_);
  for (const auto& [id, device] : devices_) encoder.add(device);
  for (const Context& context : contexts_) encoder.add(context);
  for (const Frame& frame : late_names_) encoder.add(frame);
  for (const Notice& notice : notices_) encoder.add(notice);
  if (end_) encoder.add(*end_);
  size_t left = windows_.size();
  std::erase_if(windows_, [&](const auto& entry) {
    return left-- > kRepeatedWindows && entry.second.is_encoded && entry.second.times.closed != 0;
  });
  for (auto& [number, window] : windows_) {
    encoder.add(window.times);
    window.is_encoded = true;
  }
  if (stall_) {
    encoder.add(stall_->stall);
    for (const PendingWork& work : stall_->pending) encoder.add(work);
    for (const BlockedCall& call : stall_->blocked) encoder.add(call);
  }
  return true;
}

}  // namespace gputape
