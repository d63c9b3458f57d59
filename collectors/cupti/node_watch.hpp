#pragma once

#include <mutex>
#include <unordered_map>

#include "collectors/cupti/api.hpp"
#include "collectors/cupti/node_origins.hpp"

namespace gputape::cupti {

// Tells NodeOrigins the ids of the graph nodes that the job's threads make, clone and update.
class NodeWatch {
 public:
  NodeWatch(const Api& api, NodeOrigins& origins) : api_(api), origins_(origins) {}

  void on_resource(CUpti_CallbackId id, const CUpti_GraphData& data);
  void on_update(CUgraphExec executable, CUgraph graph, uint32_t correlation);

 private:
  const Api& api_;
  NodeOrigins& origins_;
  std::mutex mutex_;
  std::unordered_map<CUgraphExec, uint32_t> executable_ids_;
};

}  // namespace gputape::cupti
