#include "collectors/core/thread_queues.hpp"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "collectors/core/job_thread.hpp"
#include "collectors/core/threads.hpp"

namespace gputape {
namespace {

constexpr size_t kChunkCapacity = 8192;
// Each thread that has ever had an event holds a chunk, so a thread's chunks start small and
// double.
constexpr size_t kFirstChunkCapacity = 512;

}  // namespace

// Each wake costs the job's thread a system call, and on a full host perhaps its core.
ChunkPool::ChunkPool(SourceHost& host, size_t budget)
    : host_(host),
      budget_(budget),
      chunks_per_wake_(std::clamp<size_t>(budget / kChunkCapacity / 10, 16, 64)) {}

Chunk* ChunkPool::take(size_t capacity) {
  const std::lock_guard lock(mutex_);
  if (++taken_ % chunks_per_wake_ == 0) host_.wake();
  void* memory = nullptr;
  if (capacity == kChunkCapacity && free_ != nullptr) {
    memory = std::exchange(free_, free_->next.load());
  } else {
    while (budget_ < capacity && free_ != nullptr) {
      operator delete(std::exchange(free_, free_->next.load()));
      budget_ += kChunkCapacity;
    }
    if (budget_ >= capacity) memory = operator new(sizeof(Chunk) + capacity, std::nothrow);
    if (memory == nullptr) return nullptr;
    budget_ -= capacity;
  }
  return new (memory) Chunk{.capacity = capacity};
}

void ChunkPool::give_back(Chunk* chunk) {
  const std::lock_guard lock(mutex_);
  if (chunk->capacity == kChunkCapacity) {
    chunk->next = std::exchange(free_, chunk);
  } else {
    budget_ += chunk->capacity;
    operator delete(chunk);
  }
}

ThreadQueue::ThreadQueue(ChunkPool& pool) : pool_(pool), thread_(current_thread_id()) {}

ThreadQueue::~ThreadQueue() {
  while (head_ != nullptr) release(std::exchange(head_, head_->next.load()));
}

bool ThreadQueue::grow(size_t size) {
  const OnJobThread scope;
  const size_t usual =
      std::clamp(2 * std::bit_floor(tail_->capacity), kFirstChunkCapacity, kChunkCapacity);
  Chunk* chunk = pool_.take(std::max(size, usual));
  if (chunk == nullptr) return false;
  std::exchange(tail_, chunk)->next.store(chunk, std::memory_order_release);
  used_ = 0;
  return true;
}

void ThreadQueue::release(Chunk* chunk) {
  if (chunk != &first_) pool_.give_back(chunk);
}

std::span<const std::byte> ThreadQueue::take() {
  while (true) {
    Chunk* next = head_->next.load(std::memory_order_acquire);
    const size_t committed = head_->committed.load(std::memory_order_acquire);
    if (committed > read_) {
      const size_t begin = std::exchange(read_, committed);
      return {head_->bytes() + begin, committed - begin};
    }
    if (next == nullptr) return {};
    release(std::exchange(head_, next));
    read_ = 0;
  }
}

}  // namespace gputape
