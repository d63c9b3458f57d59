#include "tools/model/forward_operators.hpp"

#include "common/forward_slots.hpp"

namespace gputape {

ForwardOperators::Forward& ForwardOperators::slot_of(uint64_t thread, uint64_t sequence) {
  constexpr size_t kSlotsPerPage = 256;
  const size_t slot = forward_slot(thread, sequence);
  pages_.resize(kForwardSlots / kSlotsPerPage);
  std::vector<Forward>& page = pages_[slot / kSlotsPerPage];
  page.resize(kSlotsPerPage);
  return page[slot % kSlotsPerPage];
}

ForwardOperators::Forward& ForwardOperators::add(const Range& forward) {
  return slot_of(forward.autograd_thread, forward.sequence) = {
             forward.sequence, forward.autograd_thread, forward.thread, {}, ++count_};
}

ForwardOperators::Forward* ForwardOperators::find(const Range& range) {
  if (pages_.empty()) return nullptr;
  // Kineto's files do not name the thread of a forward operator.
  for (const uint64_t thread : {range.autograd_thread, uint64_t{0}}) {
    Forward& slot = slot_of(thread, range.sequence);
    if (slot.sequence == range.sequence && slot.thread == thread) return &slot;
  }
  return nullptr;
}

}  // namespace gputape
