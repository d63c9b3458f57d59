// Streams, and the scheduling of work on them.
#include <algorithm>
#include <cstring>

#include "tests/simulator/driver/model.hpp"
#include "tests/simulator/driver/settings.hpp"

namespace cudasim {
namespace {

CUresult synchronize_stream(CUstream handle, bool query) {
  Sync sync{.type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE};
  const Nanos until = locked([&](Model&) {
    const CUstream_st& stream = find_stream(handle);
    require(stream.capture.graph == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    sync.context = stream.context->place.context;
    sync.stream = stream.id;
    return ready_time(stream);
  });
  return synchronize(sync, until, query);
}

}  // namespace

CUstream_st& find_stream(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return *live_context().null_stream;
  return model().streams.at(handle);
}

uint32_t id_of(CUstream stream) {
  return locked([&](Model& /*state*/) { return find_stream(stream).id; });
}

// The default stream and the blocking streams wait for each other.
Nanos ready_time(const CUstream_st& stream) {
  const CUctx_st& context = *stream.context;
  if (&stream == context.null_stream) return context.blocking_streams_busy_until;
  return std::max(stream.busy_until, stream.blocking ? context.null_stream->busy_until : 0);
}

void occupy(CUstream_st& stream, Nanos until) {
  CUctx_st& context = *stream.context;
  stream.busy_until = std::max(stream.busy_until, until);
  context.busy_until = std::max(context.busy_until, until);
  if (stream.blocking) {
    context.blocking_streams_busy_until = std::max(context.blocking_streams_busy_until, until);
  }
}

void wait_for_room(CUstream handle) {
  const Nanos start = now();
  const Nanos room_at = locked([&](Model&) {
    std::deque<Nanos>& ends = find_stream(handle).queued_ends;
    while (!ends.empty() && ends.front() <= start) ends.pop_front();
    return !ends.empty() && std::ssize(ends) >= settings().queue_depth ? ends.front() : 0;
  });
  if (room_at == 0) return;
  wait_until(room_at);
  report(Overhead{start, now(), current_correlation(), kCommandBufferFull});
}

// Bytes move at launch. Kernels compute nothing, so launch order is an order that a GPU could have
// chosen too, and a program without races sees the same result.
void execute(const Operation& operation) {
  const Work& work = operation.work;
  if (work.kind == Work::Kind::Memset) {
    std::memset(operation.target, static_cast<int>(work.value), work.bytes);
  } else if (work.kind != Work::Kind::Kernel) {
    std::memmove(operation.target, operation.source, work.bytes);
  }
  report(work);
}

Nanos submit(CUstream handle, Operation operation) {
  wait_for_room(handle);
  Work& work = operation.work;
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  locked([&](Model&) {
    CUstream_st& stream = find_stream(handle);
    graph = stream.capture.graph;
    if (graph != nullptr) {
      node = capture(stream, operation);
      return;
    }
    work.correlation = current_correlation();
    work.place = stream.context->place;
    work.stream = stream.id;
    work.start = std::max(now() + kLaunchLatency, ready_time(stream) + kGapBetweenOperations);
    work.end = work.start + operation.duration;
    occupy(stream, work.end);
    stream.queued_ends.push_back(work.end);
  });
  if (graph != nullptr) {
    notify_created(graph, node);
    return 0;
  }
  execute(operation);
  return work.end;
}

CUresult synchronize(Sync sync, Nanos until, bool query) {
  sync.start = now();
  if (!query) wait_until(until);
  sync.end = now();
  sync.correlation = current_correlation();
  const CUresult result = query && sync.end < until ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
  sync.result = result;
  report(sync);
  return result;
}

extern "C" {

CUresult cuStreamCreate(CUstream* handle, unsigned int flags) {
  return driver_call(__func__, [&] {
    *handle = locked([&](Model& state) {
      CUctx_st& context = live_context();
      CUstream_st& stream = state.streams.create();
      stream.context = &context;
      stream.id = ++state.last_stream;
      stream.blocking = (flags & CU_STREAM_NON_BLOCKING) == 0;
      return &stream;
    });
    notify(CUPTI_CBID_RESOURCE_STREAM_CREATED, current_context(), *handle);
  });
}

CUresult cuStreamDestroy(CUstream handle) {
  return driver_call(__func__, [&] {
    CUcontext context = locked([&](Model& state) { return state.streams.at(handle).context; });
    notify(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, context, handle);
    locked([&](Model& state) { state.streams.destroy(handle); });
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return driver_call(__func__, [&] { return synchronize_stream(handle, /*query=*/false); });
}

CUresult cuStreamQuery(CUstream handle) {
  return driver_call(__func__, [&] { return synchronize_stream(handle, /*query=*/true); });
}

}  // extern "C"
}  // namespace cudasim
