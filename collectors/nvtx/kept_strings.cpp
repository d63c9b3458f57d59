#include "collectors/nvtx/kept_strings.hpp"

#include <array>
#include <atomic>
#include <bit>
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

// Not wcstombs, which follows the job's locale.
std::string to_utf8(std::wstring_view wide) {
  constexpr uint32_t kLastCodePoint = 0x10ffff;
  constexpr uint32_t kReplacement = 0xfffd;
  constexpr std::array<uint32_t, 4> kLeadBits = {0, 0xc0, 0xe0, 0xf0};
  std::string text;
  for (const wchar_t letter : wide) {
    auto point = std::bit_cast<uint32_t>(letter);
    if (point > kLastCodePoint) point = kReplacement;
    int following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text += static_cast<char>(kLeadBits[following] | point >> (6 * following));
    while (following-- > 0) text += static_cast<char>(0x80 | (point >> (6 * following) & 0x3f));
  }
  return text;
}

}  // namespace gputape::nvtx
