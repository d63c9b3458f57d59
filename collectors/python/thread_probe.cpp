#include "collectors/python/thread_probe.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

namespace gputape::python {
namespace {

using Line = std::array<char, 256>;

int open_to_read(const std::string& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }

std::string_view read_into(Line& line, int file) {
  return {line.data(),
          static_cast<size_t>(std::max<ssize_t>(0, pread(file, line.data(), line.size(), 0)))};
}

std::string_view after_first_word(std::string_view text) {
  return text.substr(std::min(text.size() - 1, text.find(' ')) + 1);
}

bool does_io(long call) {
  constexpr std::array kCalls = {
      SYS_read,   SYS_write,   SYS_pread64, SYS_pwrite64,  SYS_readv,      SYS_writev,
      SYS_openat, SYS_close,   SYS_fsync,   SYS_fdatasync, SYS_sendfile,   SYS_recvfrom,
      SYS_sendto, SYS_recvmsg, SYS_sendmsg, SYS_connect,   SYS_newfstatat, SYS_getdents64};
  // -1 is a wait outside any call, as for a page of a mapped file.
  return call == -1 || std::ranges::count(kCalls, call) != 0;
}

}  // namespace

ThreadProbe::ThreadProbe(const std::string& task_folder)
    : schedstat_(open_to_read(task_folder + "/schedstat")),
      syscall_(open_to_read(task_folder + "/syscall")) {
  take_time_waited();
}

ThreadProbe::~ThreadProbe() {
  for (const int file : {schedstat_, syscall_}) {
    if (file >= 0) close(file);
  }
}

Nanoseconds ThreadProbe::take_time_waited() {
  Line line;
  const std::string_view rest = after_first_word(read_into(line, schedstat_));
  Nanoseconds total = waited_;
  std::from_chars(rest.begin(), rest.end(), total);
  return total - std::exchange(waited_, total);
}

// "running", or the number of the call and its arguments.
ThreadProbe::Activity ThreadProbe::activity() const {
  Line line;
  const std::string_view text = read_into(line, syscall_);
  if (text.starts_with("running")) return {ThreadState::Running};
  long call = 0;
  if (std::from_chars(text.begin(), text.end(), call).ec != std::errc()) return {};
  Activity activity{does_io(call) ? ThreadState::InIo : ThreadState::Sleeping};
  if (const std::string_view first = after_first_word(text);
      call == SYS_futex && first.starts_with("0x"))
    std::from_chars(first.begin() + 2, first.end(), activity.futex, 16);
  return activity;
}

}  // namespace gputape::python
