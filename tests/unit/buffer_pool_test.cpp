#include "collectors/cupti/buffer_pool.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/unit/catch.hpp"

namespace gputape::cupti {
namespace {

constexpr size_t kBudget = 26'000'000;
constexpr size_t kThreads = 400;
constexpr size_t kBytesPerThread = 600;

std::vector<uint8_t*> lend_to_each_thread(BufferPool& pool) {
  std::vector<uint8_t*> loans(kThreads);
  for (size_t thread = 0; thread < kThreads; ++thread) {
    loans[thread] = pool.lend(true).bytes;
    REQUIRE(loans[thread] != nullptr);
    std::memset(loans[thread], static_cast<uint8_t>(thread), kBytesPerThread);
  }
  return loans;
}

void deliver(BufferPool& pool, const std::vector<uint8_t*>& loans) {
  for (const uint8_t* bytes : loans) {
    Buffer& buffer = *pool.find_lent(bytes);
    buffer.used = kBytesPerThread;
    REQUIRE(pool.try_to_queue(buffer));
  }
}

size_t bytes_lent_until_declined(BufferPool& pool) {
  size_t total = 0;
  while (const size_t size = pool.lend(true).size) total += size;
  return total;
}

TEST_CASE("Nearly empty buffers of many threads wait without using up the budget") {
  constexpr size_t kFlushes = 5;
  BufferPool pool(kBudget);
  std::vector<uint8_t*> flushed = lend_to_each_thread(pool);
  for (size_t flush = 1; flush < kFlushes; ++flush) {
    // The threads ask again before CUPTI has delivered what the flush took from them.
    deliver(pool, std::exchange(flushed, lend_to_each_thread(pool)));
  }
  deliver(pool, flushed);

  size_t count = 0;
  while (std::unique_ptr<Buffer> buffer = pool.next_waiting()) {
    const uint8_t* bytes = buffer->bytes.get();
    CHECK(std::count(bytes, bytes + buffer->used, static_cast<uint8_t>(count++ % kThreads)) ==
          kBytesPerThread);
    pool.recycle(std::move(buffer));
  }
  CHECK(count == kFlushes * kThreads);

  BufferPool fresh(kBudget);
  CHECK(bytes_lent_until_declined(pool) == bytes_lent_until_declined(fresh));
}

TEST_CASE("A pool that has lent all it has asks for a flush now and then") {
  BufferPool pool(kBudget);
  bytes_lent_until_declined(pool);
  int flushes = 0;
  for (int refusal = 0; refusal < 100; ++refusal) flushes += pool.lend(true).wants_flush ? 1 : 0;
  CHECK(flushes == 3);
}

}  // namespace
}  // namespace gputape::cupti
