#include "tools/kineto/tracks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/kineto/json_string.hpp"

namespace gputape::kineto {
namespace {

// Far above the largest thread ID of Linux.
constexpr uint32_t kFirstNumberedThread = 1'000'000'000;

std::string in_quotes(std::string_view pid) {
  std::string text;
  append_json_string(text, pid);
  return text;
}

// Kineto files the Python frames of threads that it does not know under pid 0.
bool names_a_process(const std::string& pid) { return !pid.empty() && pid != "0"; }

// The name in "thread 123 (name)".
std::optional<std::string_view> unwrapped(std::string_view label) {
  const size_t bracket = label.find(" (");
  if (!label.starts_with("thread ") || bracket == std::string_view::npos || !label.ends_with(')')) {
    return std::nullopt;
  }
  return label.substr(bracket + 2, label.size() - bracket - 3);
}

void check_room(size_t entries, std::string_view what) {
  if (entries <= Tracks::kMaxEntries) return;
  throw BadTrace(fmt::format("has more than {} {}, which is more than can be imported",
                             Tracks::kMaxEntries, what));
}

}  // namespace

std::optional<uint32_t> track_number(std::string_view id) {
  constexpr std::string_view kStream = "stream ";
  if (id.starts_with(kStream)) id.remove_prefix(kStream.size());
  if (id.starts_with('-')) id.remove_prefix(1);
  const std::optional<uint64_t> number = parse_unsigned(id);
  if (!number || *number > UINT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(*number);
}

void Tracks::claim(std::string& owner, const std::string& pid) {
  if (pid == owner || !names_a_process(pid)) return;
  if (!owner.empty()) {
    throw BadTrace(fmt::format(
        "merges several processes (pids {} and {}); import the trace of each process instead",
        in_quotes(owner), in_quotes(pid)));
  }
  owner = pid;
}

void Tracks::note_gpu_work(const Event& event, uint32_t device) {
  claim(pid_of_device_[device], event.pid);
  check_room(pid_of_device_.size(), "devices");
}

void Tracks::note_other(const Event& event) {
  if (other_pids_.size() < 2 && names_a_process(event.pid) &&
      (other_pids_.empty() || other_pids_[0] != event.pid)) {
    other_pids_.push_back(event.pid);
  }
}

void Tracks::note_metadata(Event& event) {
  const auto label = [&] { return event.args.take_text("name").substr(0, Event::kMaxIdSize); };
  if (event.name == "process_name") process_names_[event.pid] = label();
  if (event.name == "thread_name") {
    std::string name = label();
    // A GPU's pid can be the process's too: in a container both may be 1.
    if (!name.starts_with("stream ") && !name.starts_with("Device ")) {
      track_names_[{event.pid, event.tid}] = std::move(name);
    }
  }
  check_room(process_names_.size() + track_names_.size(), "named processes and threads");
}

uint32_t Tracks::thread_of(const Event& event) {
  if (event.tid.empty()) return 0;
  if (const std::optional<uint32_t> number = track_number(event.tid)) return *number;
  const auto next = static_cast<uint32_t>(kFirstNumberedThread + numbered_threads_.size());
  const uint32_t thread = numbered_threads_.try_emplace(event.tid, next).first->second;
  check_room(numbered_threads_.size(), "threads with no number");
  return thread;
}

std::string Tracks::own_pid() const {
  if (!call_pid_.empty()) return call_pid_;
  return operator_pid_.empty() && !other_pids_.empty() ? other_pids_[0] : operator_pid_;
}

uint32_t Tracks::pid() const { return track_number(own_pid()).value_or(0); }

std::string Tracks::command() const {
  const auto name = process_names_.find(own_pid());
  return name == process_names_.end() ? "" : name->second;
}

std::map<uint32_t, std::string> Tracks::thread_names() const {
  std::map<uint32_t, std::string> names;
  for (const auto& [tid, thread] : numbered_threads_) names[thread] = tid;
  const std::string own = own_pid();
  for (const auto& [track, label] : track_names_) {
    const auto& [pid, tid] = track;
    const std::optional<std::string_view> name = unwrapped(label);
    if (!name && (pid != own || label == "thread " + tid)) continue;
    const auto numbered = numbered_threads_.find(tid);
    const std::optional<uint32_t> thread =
        numbered == numbered_threads_.end() ? track_number(tid) : numbered->second;
    if (thread) names[*thread] = name.value_or(label);
  }
  return names;
}

std::string Tracks::foreign_pid() const {
  const std::string own = own_pid();
  if (!operator_pid_.empty() && operator_pid_ != own) return in_quotes(operator_pid_);
  for (const std::string& pid : other_pids_) {
    if (pid != own) return in_quotes(pid);
  }
  return "";
}

}  // namespace gputape::kineto
