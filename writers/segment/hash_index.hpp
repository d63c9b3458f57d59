#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace gputape::segment {

// Numbers distinct keys from 0 in the order of their first sight. The caller stores the keys.
class HashIndex {
 public:
  // Gives the number of the key for which is_key(number) holds; if that equals the earlier size(),
  // the key is new.
  uint32_t number_of(uint64_t hash, auto is_key) {
    if (size_ * size_t{2} >= slots_.size()) [[unlikely]] {
      grow();
    }
    const uint32_t tag = tag_of(hash);
    for (size_t at = tag;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.number == kFree) {
        slot = {tag, size_};
        return size_++;
      }
      if (slot.tag == tag && is_key(slot.number)) return slot.number;
    }
  }

  [[nodiscard]] std::optional<uint32_t> find(uint64_t hash, auto is_key) const {
    const uint32_t tag = tag_of(hash);
    for (size_t at = tag; size_ != 0; ++at) {
      const Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.number == kFree) break;
      if (slot.tag == tag && is_key(slot.number)) return slot.number;
    }
    return std::nullopt;
  }

  [[nodiscard]] uint32_t size() const { return size_; }

  void clear() {
    if (size_ != 0) std::fill(slots_.begin(), slots_.end(), Slot{});
    size_ = 0;
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Slot {
    uint32_t tag = 0;
    uint32_t number = kFree;
  };

  static uint32_t tag_of(uint64_t hash) { return (hash * 0x9e3779b97f4a7c15) >> 32; }

  [[gnu::noinline]] void grow() {
    std::vector<Slot> larger(std::max<size_t>(16, slots_.size() * 2));
    for (const Slot& slot : slots_) {
      if (slot.number == kFree) continue;
      size_t at = slot.tag;
      while (larger[at & (larger.size() - 1)].number != kFree) ++at;
      larger[at & (larger.size() - 1)] = slot;
    }
    slots_.swap(larger);
  }

  std::vector<Slot> slots_;
  uint32_t size_ = 0;
};

}  // namespace gputape::segment
