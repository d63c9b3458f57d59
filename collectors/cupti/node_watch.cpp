#include "collectors/cupti/node_watch.hpp"

#include <utility>

namespace gputape::cupti {
namespace {

// Instantiating clones each node, which tells the executable's id where CUPTI, before 12.4, cannot.
thread_local uint32_t last_cloned_into = 0;

}  // namespace

void NodeWatch::on_resource(CUpti_CallbackId id, const CUpti_GraphData& data) {
  uint64_t node = 0;
  uint64_t original = 0;
  const auto has_id = [&](CUgraphNode handle, uint64_t& node_id) {
    return api_.graph_node_id != nullptr && api_.graph_node_id(handle, &node_id) == CUPTI_SUCCESS;
  };
  switch (id) {
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
      if (has_id(data.node, node)) origins_.note_node(node);
      return;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
      if (!has_id(data.node, node) || !has_id(data.originalNode, original)) return;
      last_cloned_into = graph_of_node(node);
      return origins_.note_clone(node, original);
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING:
      if (has_id(data.node, node)) origins_.note_destroyed(node);
      return;
    case CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED: {
      const std::lock_guard lock(mutex_);
      executable_ids_[data.graphExec] = std::exchange(last_cloned_into, 0);
      return;
    }
    case CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING: {
      const std::lock_guard lock(mutex_);
      executable_ids_.erase(data.graphExec);
      return;
    }
    default:
      return;
  }
}

void NodeWatch::on_update(CUgraphExec executable, CUgraph graph, uint32_t correlation) {
  uint32_t executable_id = 0;
  uint32_t graph_id = 0;
  if (api_.executable_id == nullptr ||
      api_.executable_id(executable, &executable_id) != CUPTI_SUCCESS) {
    const std::lock_guard lock(mutex_);
    executable_id = executable_ids_[executable];
  }
  if (executable_id != 0 && api_.graph_id != nullptr &&
      api_.graph_id(graph, &graph_id) == CUPTI_SUCCESS)
    origins_.note_update(executable_id, graph_id, correlation);
}

}  // namespace gputape::cupti
