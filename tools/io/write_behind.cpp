#include "tools/io/write_behind.hpp"

#include <utility>

namespace gputape {
namespace {

// Enough to keep the writer busy while the caller loads a block of records.
constexpr size_t kMostWaiting = 16;
// Waking the other thread for each buffer would take a twentieth of the whole time.
constexpr size_t kBuffersPerWake = 6;

}  // namespace

WriteBehind::WriteBehind(std::function<void(std::string_view)> write)
    : write_(std::move(write)), thread_([this] { run(); }) {}

WriteBehind::~WriteBehind() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void WriteBehind::wait_until_at_most(size_t waiting, std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return failure_ || waiting_.size() <= waiting; });
  if (failure_) std::rethrow_exception(failure_);
}

void WriteBehind::take(std::vector<char>& buffer, size_t used) {
  std::unique_lock lock(mutex_);
  if (failure_ || waiting_.size() == kMostWaiting)
    wait_until_at_most(kMostWaiting - kBuffersPerWake, lock);
  if (spare_.empty()) spare_.emplace_back(buffer.size());
  waiting_.push_back({std::exchange(buffer, std::move(spare_.back())), used});
  spare_.pop_back();
  if (waiting_.size() == kBuffersPerWake) changed_.notify_one();
}

void WriteBehind::wait_until_written() {
  std::unique_lock lock(mutex_);
  changed_.notify_one();
  wait_until_at_most(0, lock);
}

void WriteBehind::run() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return is_stopped_ || !waiting_.empty(); });
    if (is_stopped_) return;
    Filled& filled = waiting_.front();
    lock.unlock();
    try {
      write_({filled.buffer.data(), filled.used});
      lock.lock();
      spare_.push_back(std::move(filled.buffer));
      waiting_.pop_front();
    } catch (...) {
      if (!lock) lock.lock();
      failure_ = std::current_exception();
    }
    if (failure_ || waiting_.empty() || waiting_.size() == kMostWaiting - kBuffersPerWake)
      changed_.notify_one();
  }
}

}  // namespace gputape
