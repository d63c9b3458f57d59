#include "collectors/cupti/graph_watch.hpp"

#include <utility>

namespace gputape::cupti {
namespace {

// The first parameters of each call, in the runtime and the driver, and in every version.
struct CaptureParameters {
  CUstream stream;
  CUgraph* graph;  // Only of the end.
};
struct ExecutableParameters {
  CUgraphExec executable;
  CUgraph graph;  // Only of an update.
};

// The driver call under a runtime call has its ID, and callbacks of its own.
bool is_repeated(const CUpti_CallbackData& data) {
  thread_local std::array<uint32_t, 2> last_by_site{};
  return std::exchange(last_by_site.at(data.callbackSite), data.correlationId) ==
         data.correlationId;
}

}  // namespace

void GraphWatch::on_resource(CUpti_CallbackId id, const CUpti_GraphData& data) {
  nodes_.on_resource(id, data);
  switch (id) {
    case CUPTI_CBID_RESOURCE_GRAPH_CLONED:
      return set_markers(data.graph, markers_of(data.originalGraph));
    case CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING:
      return set_markers(data.graph, nullptr);
    case CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED:
      return set_markers(data.graphExec, markers_of(data.graph));
    case CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING:
      return set_markers(data.graphExec, nullptr);
    default:
      return;
  }
}

void GraphWatch::on_call(const KnownCall& call, const CUpti_CallbackData& data) {
  if (data.functionParams == nullptr || is_repeated(data)) return;
  const auto& of_capture = *static_cast<const CaptureParameters*>(data.functionParams);
  const auto& of_executable = *static_cast<const ExecutableParameters*>(data.functionParams);
  if (call.kind == CallKind::GraphLaunch) return launch(of_executable.executable, data);
  if (data.callbackSite != CUPTI_API_EXIT) return;
  const bool has_succeeded = *static_cast<const int*>(data.functionReturnValue) == 0;
  if (call.role == CallRole::EndsCapture) {
    end_capture(of_capture.stream,
                has_succeeded && of_capture.graph != nullptr ? *of_capture.graph : nullptr);
  } else if (has_succeeded && call.role == CallRole::BeginsCapture) {
    const Markers markers = std::make_shared<CapturedMarkers>();
    LaunchContext::of_this_thread().capture = markers;
    const std::lock_guard lock(mutex_);
    captures_[of_capture.stream] = markers;
  } else if (has_succeeded) {
    set_markers(of_executable.executable, markers_of(of_executable.graph));
    nodes_.on_update(of_executable.executable, of_executable.graph, data.correlationId);
  }
}

void GraphWatch::end_capture(CUstream stream, CUgraph graph) {
  Markers markers;
  if (const std::lock_guard lock(mutex_); auto entry = captures_.extract(stream))
    markers = std::move(entry.mapped());
  if (!markers) return;
  markers->is_capturing = false;
  if (graph == nullptr || markers->empty()) return;
  set_markers(graph, std::move(markers));
  callbacks_.set(Purpose::Replay, true);
}

void GraphWatch::abandon_captures() {
  const std::lock_guard lock(mutex_);
  for (const auto& [stream, markers] : std::exchange(captures_, {})) markers->is_capturing = false;
}

void GraphWatch::launch(CUgraphExec executable, const CUpti_CallbackData& data) {
  const Markers markers = markers_of(executable);
  if (!markers) return;
  data.callbackSite == CUPTI_API_ENTER ? steps_.replay_began(*markers)
                                       : steps_.replay_ended(*markers);
}

GraphWatch::Markers GraphWatch::markers_of(const void* graph) {
  const std::lock_guard lock(mutex_);
  const auto found = markers_.find(graph);
  return found == markers_.end() ? nullptr : found->second;
}

void GraphWatch::set_markers(const void* graph, Markers markers) {
  const std::lock_guard lock(mutex_);
  if (markers) {
    markers_[graph] = std::move(markers);
  } else {
    markers_.erase(graph);
  }
}

}  // namespace gputape::cupti
