#include "collectors/nvtx/kept_strings.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace gputape::nvtx {
namespace {

constexpr size_t kRoom = 8'000'000;
constexpr size_t kAllocatorOverhead = 32;

std::array<std::atomic<const KeptString*>, 16384> buckets;
std::atomic<size_t> used{0};

}  // namespace

const KeptString* keep_string(std::string_view text) {
  auto& bucket = buckets[std::hash<std::string_view>()(text) % buckets.size()];
  std::unique_ptr<KeptString> added;
  const KeptString* head = bucket.load();
  do {
    for (const KeptString* kept = head; kept != nullptr; kept = kept->next) {
      if (kept->text == text) return kept;
    }
    if (!added) {
      const size_t size = sizeof(KeptString) + text.size() + kAllocatorOverhead;
      if (used + size > kRoom) return nullptr;
      used += size;
      added = std::make_unique<KeptString>(KeptString{std::string(text)});
    }
    added->next = head;
  } while (!bucket.compare_exchange_weak(head, added.get()));
  return added.release();
}

}  // namespace gputape::nvtx
