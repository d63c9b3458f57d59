#include "collectors/cupti/origins.hpp"

namespace gputape::cupti {
namespace {

// More calls than CUPTI's buffers can hold at the default --memory-limit.
constexpr size_t kCallSlots = size_t{1} << 17;
constexpr size_t kBytesPerNode = 64;
constexpr size_t kMostDestroyedNodes = 65536;

}  // namespace

Origins::Origins(const Api& api, Wiring& wiring, LossCounters& losses, size_t memory_budget)
    : api_(api), wiring_(wiring), losses_(losses), most_nodes_(memory_budget / kBytesPerNode) {}

void Origins::note_call(uint32_t correlation) {
  {
    const std::lock_guard lock(mutex_);
    calls_.resize(kCallSlots);
    has_calls_ = true;
    // The driver call under a runtime call has its ID.
    if (calls_[correlation % kCallSlots].correlation == correlation) return;
  }
  const Origin origin = wiring_.origin_of_launch();
  const std::lock_guard lock(mutex_);
  calls_[correlation % kCallSlots] = {correlation, origin};
}

Origin Origins::find_call(uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  const CallSlot& slot = calls_[correlation % kCallSlots];
  if (slot.correlation == correlation) return slot.origin;
  if (slot.correlation != 0 && static_cast<int32_t>(slot.correlation - correlation) > 0)
    losses_.add(LossReason::NameNotKept, 1);
  return {};
}

// Cloning and instantiating give a node a new id.
void Origins::note_graph_node(CUpti_CallbackId id, const CUpti_GraphData& data) {
  uint64_t node = 0;
  uint64_t original = 0;
  if (api_.graph_node_id(data.node, &node) != CUPTI_SUCCESS) return;
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
    set_node(node, wiring_.origin_of_graph_node());
  } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
    if (api_.graph_node_id(data.originalNode, &original) == CUPTI_SUCCESS)
      set_node(node, of_node(original));
  } else if (const std::lock_guard lock(mutex_); nodes_.contains(node)) {
    destroyed_nodes_.push_back(node);
  }
}

void Origins::set_node(uint64_t node, Origin origin) {
  const std::lock_guard lock(mutex_);
  for (; destroyed_nodes_.size() > (nodes_.size() < most_nodes_ ? kMostDestroyedNodes : 0);
       destroyed_nodes_.pop_front()) {
    nodes_.erase(destroyed_nodes_.front());
  }
  if (origin == Origin()) {
    nodes_.erase(node);
  } else if (nodes_.size() < most_nodes_ || nodes_.contains(node)) {
    nodes_[node] = origin;
  } else {
    losses_.add(LossReason::NameNotKept, 1);
  }
}

Origin Origins::of_node(uint64_t node) {
  const std::lock_guard lock(mutex_);
  const auto found = nodes_.find(node);
  return found == nodes_.end() ? Origin() : found->second;
}

}  // namespace gputape::cupti
