#include "collectors/python/code_versions.hpp"

#include <array>
#include <atomic>

namespace gputape::python {
namespace {

// Before 3.12 code objects have no version, so we count how often an address has been freed.
std::array<std::atomic<uint32_t>, 4096> times_freed;
std::atomic<void (*)(Object*)> free_code{nullptr};

std::atomic<uint32_t>& times_freed_at(const Object* code) {
  return times_freed[reinterpret_cast<uintptr_t>(code) / 16 % times_freed.size()];
}

void count_freed_code(const Api& api) {
  using Free = void (*)(Object*);
  const std::atomic_ref slot(
      *reinterpret_cast<Free*>(reinterpret_cast<char*>(api.code_type) + kDeallocOfType));
  if (Free none = nullptr; !free_code.compare_exchange_strong(none, slot)) return;
  slot = [](Object* code) {
    ++times_freed_at(code);
    free_code.load()(code);
  };
}

}  // namespace

CodeVersions::CodeVersions(const Api& api, const Layout& layout) : offset_(layout.code.version) {
  if (offset_ == 0) count_freed_code(api);
}

uint32_t CodeVersions::times_freed_before(const Object* code) {
  return times_freed_at(code).load(std::memory_order_relaxed);
}

}  // namespace gputape::python
