#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace cudasim {

// Switches that one thread may flip while others read them.
class Flags {
 public:
  bool operator[](size_t index) const {
    return index < flags_.size() && flags_[index].load(std::memory_order_acquire);
  }
  void set(size_t index, bool on) { flags_.at(index).store(on, std::memory_order_release); }
  void set_all(bool on) {
    for (size_t index = 0; index < flags_.size(); ++index) set(index, on);
  }

 private:
  std::array<std::atomic<bool>, 2048> flags_{};
};

}  // namespace cudasim
