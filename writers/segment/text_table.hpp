#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "writers/records/text.hpp"
#include "writers/segment/format.hpp"
#include "writers/segment/hash_index.hpp"
#include "writers/segment/varint.hpp"

namespace gputape::segment {

// The distinct strings of one block, numbered from 1. The empty string is 0.
class TextTable {
 public:
  uint32_t number_of(const Text& text) {
    if (text.view.empty()) return 0;
    if (text.memo != nullptr && text.memo->block == block_) return text.memo->index;
    const uint32_t number = find_or_add(text.view.substr(0, kMaxTextSize));
    if (text.memo != nullptr) *text.memo = {block_, number};
    return number;
  }

  [[nodiscard]] size_t count() const { return index_.size(); }
  [[nodiscard]] std::string_view lengths() const { return lengths_.view(); }
  [[nodiscard]] std::string_view bytes() const { return bytes_.view(); }

  void clear() {
    index_.clear();
    lengths_.clear();
    bytes_.clear();
    offsets_.resize(1);
    block_ = unique_block();
  }

 private:
  // Unique across tables, so that a memo left by one encoder never misleads another.
  static uint64_t unique_block() {
    static std::atomic<uint64_t> last{0};
    return ++last;
  }

  [[gnu::noinline]] uint32_t find_or_add(std::string_view text) {
    const uint32_t known = index_.size();
    const uint32_t at = index_.number_of(std::hash<std::string_view>()(text), [&](uint32_t other) {
      return bytes().substr(offsets_[other], offsets_[other + 1] - offsets_[other]) == text;
    });
    if (at == known) {
      lengths_.number(text.size());
      bytes_.bytes(text);
      offsets_.push_back(static_cast<uint32_t>(bytes_.size()));
    }
    return at + 1;
  }

  HashIndex index_;
  ByteWriter lengths_;
  ByteWriter bytes_;
  std::vector<uint32_t> offsets_{0};
  uint64_t block_ = unique_block();
};

}  // namespace gputape::segment
