#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "tools/import/nsys/tables.hpp"

namespace gputape::nsys {
namespace {

// Each table of work is selected with these first: start, end, deviceId, contextId, streamId,
// correlationId and globalPid. The eighth column is the graph node.
template <class Work>
Work work_in(const Rows& row, Processes& processes) {
  Work work;
  static_cast<Timed&>(work) = processes.times(row.number(0), row.number(1));
  work.device = row.id(2);
  work.context = row.id(3);
  work.stream = row.id(4);
  work.correlation = row.id(5);
  work.graph_node = static_cast<uint64_t>(row.number(7));
  work.graph = static_cast<uint32_t>(work.graph_node >> 32);
  return work;
}

void store_work(const Rows& row, Processes& processes, const auto& work) {
  constexpr size_t kMostContexts = 65536;
  ProcessWriter& process = processes.of(row.number(6));
  if (process.device_of_context.size() < kMostContexts &&
      process.device_of_context.try_emplace(work.context, work.device).second)
    process.devices.insert(work.device);
  process.store(work);
}

// Nsight Systems counts from Pageable, and has Unknown last.
MemoryKind memory_kind(const Rows& row, int column) {
  const uint32_t kind = row.id(column) + 1;
  return row.is_null(column) || kind > static_cast<uint32_t>(MemoryKind::ManagedStatic)
             ? MemoryKind::Unknown
             : static_cast<MemoryKind>(kind);
}

CopyDirection direction_of(uint32_t kind) {
  constexpr std::array kOfUnifiedMemory = {CopyDirection::HtoD, CopyDirection::DtoH,
                                           CopyDirection::DtoD};
  constexpr auto kFirstUnified = static_cast<uint32_t>(CopyDirection::PtoP) + 1;
  if (kind < kFirstUnified) return static_cast<CopyDirection>(kind);
  return kind - kFirstUnified < kOfUnifiedMemory.size() ? kOfUnifiedMemory[kind - kFirstUnified]
                                                        : CopyDirection::Unknown;
}

void read_kernels(Database& database, Processes& processes) {
  for (Rows row =
           database.select("CUPTI_ACTIVITY_KIND_KERNEL",
                           {"start", "end", "deviceId", "contextId", "streamId", "correlationId",
                            "globalPid", "graphNodeId?", "mangledName?", "demangledName", "gridX?",
                            "gridY?", "gridZ?", "blockX?", "blockY?", "blockZ?",
                            "registersPerThread?", "staticSharedMemory?", "dynamicSharedMemory?"});
       row.next();) {
    auto kernel = work_in<Kernel>(row, processes);
    // The demangled name is in a style of NVIDIA's own.
    const bool has_mangled = !row.is_null(8) && !database.string(row.number(8)).empty();
    kernel.name = database.string(row.number(has_mangled ? 8 : 9));
    kernel.grid = {row.id(10), row.id(11), row.id(12)};
    kernel.block = {row.id(13), row.id(14), row.id(15)};
    kernel.registers = row.id(16);
    kernel.static_shared = row.id(17);
    kernel.dynamic_shared = row.id(18);
    store_work(row, processes, kernel);
  }
  processes.end_table();
  for (Rows row = database.select("CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
                                  {"start", "end", "deviceId", "contextId", "streamId",
                                   "correlationId", "globalPid", "graphNodeId?", "graphId?"});
       row.next();) {
    auto graph = work_in<WholeGraph>(row, processes);
    graph.graph = row.id(8);
    const std::string name = fmt::format("CUDA graph {}, traced whole", graph.graph);
    graph.name = name;
    store_work(row, processes, graph);
  }
  processes.end_table();
}

void read_transfers(Database& database, Processes& processes) {
  for (Rows row = database.select(
           "CUPTI_ACTIVITY_KIND_MEMCPY",
           {"start", "end", "deviceId", "contextId", "streamId", "correlationId", "globalPid",
            "graphNodeId?", "bytes", "copyKind", "srcKind?", "dstKind?", "srcDeviceId?",
            "srcContextId?", "dstDeviceId?", "dstContextId?"});
       row.next();) {
    auto copy = work_in<Copy>(row, processes);
    copy.bytes = static_cast<uint64_t>(row.number(8));
    copy.direction = direction_of(row.id(9));
    copy.source = memory_kind(row, 10);
    copy.destination = memory_kind(row, 11);
    copy.between_peers = copy.direction == CopyDirection::PtoP && !row.is_null(12);
    if (copy.between_peers) {
      std::tie(copy.source_device, copy.source_context, copy.destination_device,
               copy.destination_context) =
          std::tuple(row.id(12), row.id(13), row.id(14), row.id(15));
    }
    store_work(row, processes, copy);
  }
  processes.end_table();
  for (Rows row =
           database.select("CUPTI_ACTIVITY_KIND_MEMSET",
                           {"start", "end", "deviceId", "contextId", "streamId", "correlationId",
                            "globalPid", "graphNodeId?", "bytes", "memKind?"});
       row.next();) {
    auto memset = work_in<Memset>(row, processes);
    memset.bytes = static_cast<uint64_t>(row.number(8));
    memset.memory = memory_kind(row, 9);
    store_work(row, processes, memset);
  }
  processes.end_table();
}

}  // namespace

void read_gpu_work(Database& database, Processes& processes) {
  read_kernels(database, processes);
  read_transfers(database, processes);
}

}  // namespace gputape::nsys
