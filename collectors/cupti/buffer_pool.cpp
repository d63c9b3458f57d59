#include "collectors/cupti/buffer_pool.hpp"

#include <algorithm>
#include <cstring>

namespace gputape::cupti {
namespace {

// A plain flush withholds a buffer with an unfinished record, so its size is what a kill loses.
constexpr size_t kLargeBuffer = size_t{256} << 10;
// CUPTI 13 takes a buffer for each thread. Hundreds of threads get these, once the others are out.
constexpr size_t kSmallBuffer = size_t{16} << 10;
constexpr size_t kEmergencyBuffer = size_t{4} << 10;
constexpr size_t kPreparedBuffers = 4;

std::unique_ptr<Buffer> allocate(size_t capacity) {
  auto buffer = std::make_unique<Buffer>();
  buffer->bytes.reset(static_cast<uint8_t*>(std::calloc(1, capacity)));
  if (!buffer->bytes) throw std::bad_alloc();
  buffer->capacity = capacity;
  return buffer;
}

size_t memory_of(const Buffer& buffer) { return buffer.capacity + buffer.name_bytes.size(); }

}  // namespace

// The last fifth of the budget is for the record offsets and the names.
BufferPool::BufferPool(size_t budget) : budget_(budget / 5 * 4) {
  auto& [large, small] = classes_;
  large.capacity = std::clamp(budget_ / 16 & ~size_t{4095}, 2 * kSmallBuffer, kLargeBuffer);
  large.unallocated = budget_ / 8 * 7 / large.capacity;
  small.capacity = kSmallBuffer;
  small.unallocated = budget_ / 8 / small.capacity;
  for (; large.free.size() < kPreparedBuffers && large.unallocated > 0; --large.unallocated) {
    // Writing to them now spares the job's first launches the page faults.
    explicit_bzero(large.free.emplace_back(allocate(large.capacity))->bytes.get(), large.capacity);
  }
}

BufferPool::Loan BufferPool::lend(bool may_decline) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Buffer> buffer;
  for (SizeClass& size : classes_) {
    if (!size.free.empty()) {
      buffer = std::move(size.free.back());
      size.free.pop_back();
    } else if (size.unallocated > 0) {
      buffer = allocate(size.capacity);
      --size.unallocated;
    }
    if (buffer) break;
  }
  if (!buffer && may_decline) return {};
  if (!buffer) buffer = allocate(kEmergencyBuffer);
  buffer->serial = ++last_serial_;
  const Loan loan{buffer->bytes.get(), buffer->capacity};
  lent_[loan.bytes] = std::move(buffer);
  return loan;
}

Buffer* BufferPool::find_lent(const uint8_t* bytes) {
  const std::lock_guard lock(mutex_);
  const auto entry = lent_.find(bytes);
  return entry == lent_.end() ? nullptr : entry->second.get();
}

std::unique_ptr<Buffer> BufferPool::take_back(const Buffer& buffer) {
  const std::lock_guard lock(mutex_);
  return std::move(lent_.extract(buffer.bytes.get()).mapped());
}

bool BufferPool::try_to_queue(const Buffer& buffer) {
  const std::lock_guard lock(mutex_);
  const SizeClass& large = classes_.front();
  const bool scarce = large.free.empty() && large.unallocated == 0;
  if (waiting_bytes_ >= (scarce ? budget_ / 4 : budget_ / 4 * 3)) return false;
  waiting_bytes_ += memory_of(buffer);
  waiting_.push_back(std::move(lent_.extract(buffer.bytes.get()).mapped()));
  return true;
}

std::unique_ptr<Buffer> BufferPool::next_waiting() {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) return nullptr;
  std::unique_ptr<Buffer> buffer = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= memory_of(*buffer);
  return buffer;
}

void BufferPool::recycle(std::unique_ptr<Buffer> buffer) {
  // All of it: CUPTI does not promise to have written only the part that it calls valid.
  std::memset(buffer->bytes.get(), 0, buffer->capacity);
  buffer->used = 0;
  buffer->record_offsets.clear();
  buffer->kernel_names.clear();
  buffer->name_bytes.clear();
  if (buffer->name_bytes.capacity() > buffer->capacity / 8) buffer->name_bytes.shrink_to_fit();
  const std::lock_guard lock(mutex_);
  for (SizeClass& size : classes_) {
    if (size.capacity == buffer->capacity) return size.free.push_back(std::move(buffer));
  }
}

uint64_t BufferPool::last_serial() {
  const std::lock_guard lock(mutex_);
  return last_serial_;
}

BufferPool::Lent BufferPool::lent(uint64_t up_to_serial) {
  const std::lock_guard lock(mutex_);
  Lent lent;
  for (const auto& [bytes, buffer] : lent_) {
    if (buffer->serial > up_to_serial) continue;
    ++lent.buffers;
    lent.bytes += buffer->capacity;
  }
  return lent;
}

}  // namespace gputape::cupti
