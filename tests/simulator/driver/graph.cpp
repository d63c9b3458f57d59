// Stream capture and graphs.
#include <algorithm>

#include "tests/simulator/driver/model.hpp"

namespace cudasim {
namespace {

uint64_t node_id(const CUgraph_st& graph, size_t index) { return uint64_t{graph.id} << 32 | index; }

CUpti_GraphData describe(CUgraph graph, CUgraphNode node = nullptr) {
  CUpti_GraphData data{};
  data.graph = graph;
  data.node = node;
  if (node != nullptr) {
    const Work::Kind kind = node->operation.work.kind;
    data.nodeType = CU_GRAPH_NODE_TYPE_MEMCPY;
    if (kind == Work::Kind::Kernel) data.nodeType = CU_GRAPH_NODE_TYPE_KERNEL;
    if (kind == Work::Kind::Memset) data.nodeType = CU_GRAPH_NODE_TYPE_MEMSET;
  }
  return data;
}

// Cloning and instantiating both renumber the nodes, and only callbacks link new ids to old.
void clone(CUgraph copy, CUgraph original) {
  locked([&](Model& state) {
    *copy = *original;
    copy->id = ++state.last_graph;
    for (size_t i = 0; i < copy->nodes.size(); ++i) copy->nodes[i].id = node_id(*copy, i);
  });
  notify(CUPTI_CBID_RESOURCE_GRAPH_CREATED, describe(copy));
  for (size_t i = 0; i < copy->nodes.size(); ++i) {
    notify_created(copy, &copy->nodes[i]);
    CUpti_GraphData data = describe(copy, &copy->nodes[i]);
    data.originalGraph = original;
    data.originalNode = &original->nodes[i];
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, data);
  }
  CUpti_GraphData data = describe(copy);
  data.originalGraph = original;
  notify(CUPTI_CBID_RESOURCE_GRAPH_CLONED, data);
}

void notify_destruction(CUgraph graph) {
  notify(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, describe(graph));
  for (CUgraphNode_st& node : graph->nodes) {
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, describe(graph, &node));
  }
}

void notify_executable(CUpti_CallbackIdResource id, CUgraph graph, CUgraphExec executable) {
  CUpti_GraphData data = describe(graph);
  data.graphExec = executable;
  notify(id, data);
}

// Branches run side by side, on streams of the graph's own.
std::vector<Operation> schedule(const CUgraphExec_st& executable, CUstream_st& stream) {
  require(stream.capture.graph == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  const Nanos begin = std::max(now() + kLaunchLatency, ready_time(stream) + kGapBetweenOperations);
  std::vector<Operation> operations;
  for (const CUgraphNode_st& node : executable.graph.nodes) {
    Work& work = operations.emplace_back(node.operation).work;
    work.start = begin;
    for (const size_t earlier : node.dependencies) {
      work.start = std::max(work.start, operations[earlier].work.end + kGapBetweenOperations);
    }
    work.end = work.start + node.operation.duration;
    work.correlation = current_correlation();
    work.place = stream.context->place;
    work.stream = node.lane == 0 ? stream.id : executable.first_side_stream + node.lane - 1;
    work.graph = executable.graph.id;
    work.graph_node = node.id;
    occupy(stream, work.end);
  }
  stream.queued_ends.push_back(stream.busy_until);
  return operations;
}

}  // namespace

uint32_t id_of(CUgraph graph) { return graph->id; }
uint32_t id_of(CUgraphExec graph) { return graph->graph.id; }
uint64_t id_of(CUgraphNode node) { return node->id; }

CUgraphNode capture(CUstream_st& stream, const Operation& operation) {
  CUgraph_st& graph = *stream.capture.graph;
  const size_t index = graph.nodes.size();
  graph.nodes.push_back(
      {node_id(graph, index), operation, stream.capture.nodes, stream.capture_lane});
  stream.capture.nodes = {index};
  return &graph.nodes.back();
}

void notify(CUpti_CallbackIdResource id, CUpti_GraphData graph) {
  if (Tool* attached = tool()) attached->resource(id, {current_context(), {nullptr}, &graph});
}

void notify_created(CUgraph graph, CUgraphNode node) {
  notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, describe(graph, node));
}

extern "C" {

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode /*mode*/) {
  return driver_call(__func__, [&] {
    CUgraph graph = locked([&](Model& state) {
      CUstream_st& stream = find_stream(handle);
      require(&stream != stream.context->null_stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
      require(stream.capture.graph == nullptr, CUDA_ERROR_ILLEGAL_STATE);
      stream.capture.graph = &state.graphs.create();
      stream.capture.graph->id = ++state.last_graph;
      stream.capture_lane = 0;
      return stream.capture.graph;
    });
    notify(CUPTI_CBID_RESOURCE_GRAPH_CREATED, describe(graph));
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return driver_call(__func__, [&] {
    locked([&](Model& state) {
      *graph = find_stream(handle).capture.graph;
      require(*graph != nullptr, CUDA_ERROR_ILLEGAL_STATE);
      for (const auto& [stream, owner] : state.streams) {
        if (stream->capture.graph == *graph) stream->capture = {};
      }
    });
  });
}

CUresult cuGraphClone(CUgraph* copy, CUgraph original) {
  return driver_call(__func__, [&] {
    *copy = locked([&](Model& state) {
      state.graphs.at(original);
      return &state.graphs.create();
    });
    clone(*copy, original);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return driver_call(__func__, [&] {
    *executable = locked([&](Model& state) {
      const size_t side_streams = state.graphs.at(graph).lanes - 1;
      CUgraphExec_st& created = state.executables.create();
      created.first_side_stream = state.last_stream + 1;
      state.last_stream += side_streams;
      return &created;
    });
    notify_executable(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATE_STARTING, graph, nullptr);
    clone(&(*executable)->graph, graph);
    notify_executable(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, graph, *executable);
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return driver_call(__func__, [&] {
    wait_for_room(stream);
    const std::vector<Operation> operations = locked([&](Model& state) {
      return schedule(state.executables.at(executable), find_stream(stream));
    });
    for (const Operation& operation : operations) execute(operation);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return driver_call(__func__, [&] {
    notify_destruction(locked([&](Model& state) { return &state.graphs.at(graph); }));
    locked([&](Model& state) { state.graphs.destroy(graph); });
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return driver_call(__func__, [&] {
    CUgraph graph = locked([&](Model& state) { return &state.executables.at(executable).graph; });
    notify_executable(CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING, graph, executable);
    notify_destruction(graph);
    locked([&](Model& state) { state.executables.destroy(executable); });
  });
}

}  // extern "C"
}  // namespace cudasim
