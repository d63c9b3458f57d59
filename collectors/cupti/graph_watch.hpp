#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "collectors/cupti/call_callbacks.hpp"
#include "collectors/cupti/node_watch.hpp"

namespace gputape::cupti {

// Follows CUDA graphs from their capture to their launches, so that a replay has the origins and
// the step markers of what was captured. CUPTI's callbacks call it, on the job's threads.
class GraphWatch {
 public:
  GraphWatch(const Api& api, CallCallbacks& callbacks, NodeOrigins& origins, StepMarkers& steps)
      : callbacks_(callbacks), nodes_(api, origins), steps_(steps) {}

  static constexpr std::array kResourceIds = {CUPTI_CBID_RESOURCE_GRAPH_CLONED,
                                              CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING,
                                              CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                                              CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                              CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
                                              CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
                                              CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING};

  void on_resource(CUpti_CallbackId id, const CUpti_GraphData& data);
  // For Purpose::Capture and Purpose::Replay.
  void on_call(const KnownCall& call, const CUpti_CallbackData& data);
  // Once no more callbacks will come, markers must count at once again.
  void abandon_captures();

 private:
  using Markers = std::shared_ptr<CapturedMarkers>;

  void end_capture(CUstream stream, CUgraph graph);
  void launch(CUgraphExec executable, const CUpti_CallbackData& data);
  Markers markers_of(const void* graph);
  void set_markers(const void* graph, Markers markers);

  CallCallbacks& callbacks_;
  NodeWatch nodes_;
  StepMarkers& steps_;

  std::mutex mutex_;
  std::unordered_map<CUstream, Markers> captures_;
  std::unordered_map<const void*, Markers>
      markers_;  // Of the graphs and executables that have any.
};

}  // namespace gputape::cupti
