#pragma once

// One queue of events for each thread of the job, all drained by the encoding thread. An event
// costs its thread a copy; only a new chunk takes a lock.

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <vector>

#include "collectors/core/source.hpp"

namespace gputape {

// Events in a queue begin at multiples of 8.
constexpr size_t padded(size_t size) { return (size + 7) & ~size_t{7}; }

// Its bytes follow it in the same allocation.
struct alignas(8) Chunk {
  size_t capacity = 0;
  std::atomic<size_t> committed{0};
  std::atomic<Chunk*> next{nullptr};  // Once it is set, `committed` is final.

  std::byte* bytes() { return reinterpret_cast<std::byte*>(this + 1); }
};

class ChunkPool {
 public:
  ChunkPool(SourceHost& host, size_t budget);

  // Null when the budget is spent.
  Chunk* take(size_t capacity);
  void give_back(Chunk* chunk);

 private:
  SourceHost& host_;
  std::mutex mutex_;
  size_t budget_;
  const size_t chunks_per_wake_;
  size_t taken_ = 0;
  Chunk* free_ = nullptr;
};

class ThreadQueue {
 public:
  explicit ThreadQueue(ChunkPool& pool);
  ThreadQueue(const ThreadQueue&) = delete;
  ThreadQueue& operator=(const ThreadQueue&) = delete;
  virtual ~ThreadQueue();

  // For the owning thread. The size is a multiple of 8. Null when there is no memory left.
  std::byte* reserve(size_t size) {
    if (tail_->capacity - used_ < size && !grow(size)) [[unlikely]] {
      return nullptr;
    }
    // The encoding thread read these lines last, and taking them back from its core is slow.
    for (const size_t ahead : {256, 320}) __builtin_prefetch(tail_->bytes() + used_ + ahead, 1);
    return tail_->bytes() + used_;
  }
  void commit(size_t size) {
    used_ += size;
    tail_->committed.store(used_, std::memory_order_release);
  }

  // For the encoding thread: the next run of whole events, valid until the next call.
  std::span<const std::byte> take();

  [[nodiscard]] uint32_t thread() const { return thread_; }
  // If true before take() comes back empty, nothing more will come.
  [[nodiscard]] bool thread_has_ended() const { return ended_; }
  void note_thread_end() { ended_ = true; }

 private:
  bool grow(size_t size);
  void release(Chunk* chunk);

  ChunkPool& pool_;
  uint32_t thread_;
  std::atomic<bool> ended_{false};
  Chunk first_;  // Holds nothing, so that a queue can exist while the pool is empty.
  Chunk* tail_ = &first_;
  size_t used_ = 0;
  // Keeps what the encoding thread writes off the owner's cache line.
  alignas(64) Chunk* head_ = &first_;
  size_t read_ = 0;
};

// Queue derives from ThreadQueue, adding what its collector keeps for each thread.
template <class Queue>
class ThreadQueues {
 public:
  ThreadQueues(SourceHost& host, ChunkPool& pool) : host_(host), pool_(pool) {
    const int error = pthread_key_create(
        &key_, [](void* queue) { static_cast<Queue*>(queue)->note_thread_end(); });
    if (error != 0) throw std::runtime_error("no thread-specific key is left");
  }

  // The calling thread's queue, or null if it has none yet.
  Queue* find() const { return static_cast<Queue*>(pthread_getspecific(key_)); }

  Queue* add_for_current_thread() {
    host_.note_current_thread();
    auto queue = std::make_unique<Queue>(pool_);
    const std::lock_guard lock(mutex_);
    arrived_.push_back(std::move(queue));
    if (pthread_setspecific(key_, arrived_.back().get()) != 0) throw std::bad_alloc();
    return arrived_.back().get();
  }

  // Calls use(queue, events) for what is waiting, and last(queue) before a queue is removed.
  // True if a queue had more than its share.
  bool drain(auto use, auto last) {
    adopt_new_queues();
    bool more = false;
    for (std::unique_ptr<Queue>& queue : queues_) {
      const bool ended = queue->thread_has_ended();
      if (!drain_share(*queue, use)) {
        more = true;
      } else if (ended) {
        last(*queue);
        queue.reset();
      }
    }
    std::erase(queues_, nullptr);
    return more;
  }

  // For the encoding thread, also from within drain().
  void for_each(auto use) const {
    for (const std::unique_ptr<Queue>& queue : queues_) {
      if (queue) use(*queue);
    }
  }

 private:
  void adopt_new_queues() {
    const std::lock_guard lock(mutex_);
    for (std::unique_ptr<Queue>& queue : arrived_) queues_.push_back(std::move(queue));
    arrived_.clear();
  }

  // A thread that never pauses must not starve the others. True if the queue ran empty.
  static bool drain_share(Queue& queue, auto& use) {
    constexpr int kRunsPerShare = 64;
    for (int run = 0; run < kRunsPerShare; ++run) {
      const std::span<const std::byte> events = queue.take();
      if (events.empty()) return true;
      use(queue, events);
    }
    return false;
  }

  SourceHost& host_;
  ChunkPool& pool_;
  pthread_key_t key_{};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Queue>> arrived_;
  std::vector<std::unique_ptr<Queue>> queues_;
};

}  // namespace gputape
