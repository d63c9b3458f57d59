#include "inject/recorder/segment_hook.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "common/file_names.hpp"
#include "common/proc.hpp"

namespace gputape {
namespace {

constexpr const char* kWaiting = ".waiting";
constexpr const char* kFailed = ".failed";

// $1 is the command, $2 the folder, and $3 the shell whose turn comes first. A path is never read
// as shell text. An orphan stays a zombie in a container that has nobody to reap it.
constexpr const char* kScript = R"script(
while { read -r _ _ state _ <"/proc/$3/stat"; } 2>/dev/null && [ "$state" != Z ]; do sleep 0.1; done
while :; do
  for mark in "$2"/*.waiting; do break; done
  [ -e "$mark" ] || exit 0
  if sh -c "$1"' "$1"' gputape "${mark%.waiting}"; then
    rm -f "$mark" || exit
  else
    status=$?
    [ -e "$mark" ] || continue
    mv -f "$mark" "${mark%.waiting}.failed" || exit
    printf 'gputape: the --on-segment command failed with status %s for %s\n' "$status" "${mark%.waiting}"
  fi
done)script";

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace

void SegmentHook::add(const std::string& segment) {
  if (command_.empty()) return;
  unmarked_.push_back(segment);
  tend();
}

int SegmentHook::make_marks() {
  for (; !unmarked_.empty(); unmarked_.pop_front()) {
    const std::string path = unmarked_.front() + kWaiting;
    const int mark = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (mark < 0) return errno;
    ::close(mark);
    latest_ = unmarked_.front();
  }
  return 0;
}

// A mark that fails must not hold back the segments before it. The shell at work may have found the
// queue empty just before the last segment came.
void SegmentHook::hand_over(bool is_last) {
  const int error = make_marks();
  if (!latest_.empty() && exists(latest_ + kWaiting) && (is_last || !has_shell())) start_shell();
  if (error != 0) throw std::system_error(error, std::generic_category());
}

SegmentHook::State SegmentHook::state_of(const std::string& segment) const {
  if (command_.empty()) return State::DealtWith;
  if (exists(segment + kWaiting) || std::ranges::count(unmarked_, segment) != 0)
    return State::Waiting;
  return exists(segment + kFailed) ? State::Failed : State::DealtWith;
}

void SegmentHook::forget(const std::string& segment) {
  std::erase(unmarked_, segment);
  for (const char* mark : {kWaiting, kFailed}) unlink((segment + mark).c_str());
}

bool SegmentHook::has_shell() const {
  const auto status = process_status(std::to_string(shell_));
  return status && !status->main_thread_ended && status->start_ticks == shell_start_ticks_;
}

void SegmentHook::start_shell() {
  const pid_t before = has_shell() ? shell_ : 0;
  shell_ = helper_.run(kScript, {command_, parent_folder(latest_), std::to_string(before)});
  shell_start_ticks_ = process_status(std::to_string(shell_)).value_or(ProcessStatus{}).start_ticks;
}

}  // namespace gputape
