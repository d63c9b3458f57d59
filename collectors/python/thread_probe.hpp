#pragma once

#include <cstdint>
#include <string>

#include "writers/records/records.hpp"

namespace gputape::python {

// What the kernel says of one of the job's threads. It keeps files of /proc open, so it is for a
// thread that has descriptors of its own.
class ThreadProbe {
 public:
  explicit ThreadProbe(uint32_t thread)
      : ThreadProbe("/proc/self/task/" + std::to_string(thread)) {}
  explicit ThreadProbe(const std::string& task_folder);
  ThreadProbe(const ThreadProbe&) = delete;
  ThreadProbe& operator=(const ThreadProbe&) = delete;
  ~ThreadProbe();

  // How long it has waited for a processor since the last call. 0 where the kernel does not count.
  Nanoseconds take_time_waited();

  struct Activity {
    ThreadState state = ThreadState::Unknown;
    uintptr_t futex = 0;  // The one that it sleeps on.
  };
  [[nodiscard]] Activity activity() const;

 private:
  int schedstat_;
  int syscall_;
  Nanoseconds waited_ = 0;
};

}  // namespace gputape::python
