#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

namespace gputape {

// Writes buffers on a thread of its own, in order, while the caller fills the next.
class WriteBehind {
 public:
  explicit WriteBehind(std::function<void(std::string_view)> write);
  WriteBehind(const WriteBehind&) = delete;
  WriteBehind& operator=(const WriteBehind&) = delete;
  // Drops what has not been written.
  ~WriteBehind();

  // These two throw what an earlier write threw. The first leaves another buffer in the place of
  // the one that it takes.
  void take(std::vector<char>& buffer, size_t used);
  void wait_until_written();

 private:
  struct Filled {
    std::vector<char> buffer;
    size_t used;
  };

  void wait_until_at_most(size_t waiting, std::unique_lock<std::mutex>& lock);
  void run();

  const std::function<void(std::string_view)> write_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Filled> waiting_;  // The first is being written.
  std::vector<std::vector<char>> spare_;
  std::exception_ptr failure_;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace gputape
