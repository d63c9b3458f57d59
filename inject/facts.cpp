#include "inject/facts.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/clock.hpp"
#include "common/environment.hpp"
#include "common/proc.hpp"

namespace gputape {
namespace {

// A job that resets its device in a loop makes contexts without end. Segments keep the older ones.
constexpr size_t kMaxContexts = 4096;
constexpr size_t kMaxNotices = 64;

}  // namespace

Facts::Facts(TraceSet trace, clockid_t clock) {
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
  process_.job = keep(job_id());
  process_.traced = keep(trace.names());
  process_.writer_version = GPUTAPE_VERSION;
}

Process Facts::process() {
  const std::lock_guard lock(mutex_);
  return process_;
}

void Facts::set_versions(uint32_t cupti, uint32_t driver) {
  const std::lock_guard lock(mutex_);
  process_.cupti_version = cupti;
  process_.driver_version = driver;
  changed_ = true;
}

void Facts::set_rank(int64_t rank) {
  const std::lock_guard lock(mutex_);
  changed_ = changed_ || process_.rank != rank;
  process_.rank = rank;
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
  if (contexts_.size() == kMaxContexts) contexts_.pop_front();
  contexts_.push_back(context);
  changed_ = true;
}

bool Facts::add_notice(const std::string& message, bool cuts_short) {
  const std::lock_guard lock(mutex_);
  const auto same = [&](const Notice& notice) { return notice.message.view == message; };
  if (notices_.size() == kMaxNotices || std::ranges::any_of(notices_, same)) return false;
  notices_.push_back({keep(message), cuts_short});
  changed_ = true;
  return true;
}

void Facts::set_end(End end) {
  const std::lock_guard lock(mutex_);
  end_ = end;
  changed_ = true;
}

bool Facts::encode_if_changed(segment::BlockEncoder& encoder) {
  const std::lock_guard lock(mutex_);
  if (!changed_) return false;
  changed_ = false;
  encoder.add(process_);
  for (const auto& [id, device] : devices_) encoder.add(device);
  for (const Context& context : contexts_) encoder.add(context);
  for (const Notice& notice : notices_) encoder.add(notice);
  if (end_) encoder.add(*end_);
  return true;
}

}  // namespace gputape
