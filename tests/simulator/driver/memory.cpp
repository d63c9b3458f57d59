// Allocations, copies and memsets. Device memory is host memory that the driver knows about.
#include <bit>
#include <cstdlib>

#include "tests/simulator/driver/model.hpp"

namespace cudasim {
namespace {

constexpr Nanos kTransferSetup = 1500;
constexpr uint64_t kBusBytesPerNano = 25;
constexpr uint64_t kDeviceBytesPerNano = 1000;

char* pointer(CUdeviceptr address) { return std::bit_cast<char*>(address); }
CUdeviceptr address_of(const void* memory) { return std::bit_cast<CUdeviceptr>(memory); }

uint32_t stream_id(CUstream stream) {
  return locked([&](Model&) { return find_stream(stream).id; });
}

CUdeviceptr allocate(size_t bytes, CUpti_ActivityMemoryKind memory, uint32_t stream = kNone) {
  MemoryChange change{.memory = memory, .bytes = bytes, .stream = stream};
  locked([&](Model& state) {
    change.place = live_context().place;
    require(bytes != 0, CUDA_ERROR_INVALID_VALUE);
    require(bytes <= state.devices.at(change.place.device).memory, CUDA_ERROR_OUT_OF_MEMORY);
    auto* block = static_cast<char*>(std::calloc(1, bytes));
    require(block != nullptr, CUDA_ERROR_OUT_OF_MEMORY);
    state.allocations[block] = {bytes, memory, change.place};
    change.address = address_of(block);
  });
  change.correlation = current_correlation();
  report(change);
  return change.address;
}

void release(CUdeviceptr address, uint32_t stream = kNone) {
  if (address == 0) return;
  if (stream == kNone) wait_for_context();
  const Allocation freed = locked([&](Model& state) {
    const auto entry = state.allocations.extract(pointer(address));
    require(!entry.empty(), CUDA_ERROR_INVALID_VALUE);
    return entry.mapped();
  });
  report(MemoryChange{current_correlation(), /*release=*/true, freed.memory, address, freed.bytes,
                      freed.place, stream});
  std::free(pointer(address));
}

// Memory that the driver did not allocate is pageable.
Allocation classify(const char* start, size_t bytes) {
  return locked([&](Model& state) {
    auto entry = state.allocations.upper_bound(start);
    if (entry == state.allocations.begin()) return Allocation{};
    --entry;
    const uint64_t offset = address_of(start) - address_of(entry->first);
    if (offset >= entry->second.bytes) return Allocation{};
    require(bytes <= entry->second.bytes - offset, CUDA_ERROR_INVALID_VALUE);
    return entry->second;
  });
}

bool on_device(const Allocation& allocation) {
  return allocation.memory == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE ||
         allocation.memory == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
}

CUpti_ActivityMemcpyKind direction(const Allocation& from, const Allocation& to) {
  if (!on_device(from)) {
    return on_device(to) ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
  }
  if (!on_device(to)) return CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  return from.place.device == to.place.device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD
                                              : CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
}

// With no stream the copy is synchronous.
void copy(CUdeviceptr target, CUdeviceptr source, size_t bytes,
          std::optional<CUstream> stream = std::nullopt) {
  if (bytes == 0) return;
  require(target != 0 && source != 0, CUDA_ERROR_INVALID_VALUE);
  const Allocation from = classify(pointer(source), bytes);
  const Allocation to = classify(pointer(target), bytes);
  Operation operation{.work = {}, .target = pointer(target), .source = pointer(source)};
  Work& work = operation.work;
  work.direction = direction(from, to);
  const bool peer = work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  const bool local = work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
  work.kind = peer ? Work::Kind::PeerCopy : Work::Kind::Copy;
  work.bytes = bytes;
  work.async = stream.has_value();
  work.source_memory = from.memory;
  work.target_memory = to.memory;
  work.source = from.place;
  work.target = to.place;
  operation.duration = kTransferSetup + bytes / (local ? kDeviceBytesPerNano : kBusBytesPerNano);
  const Nanos end = submit(stream.value_or(nullptr), operation);
  // Copies between device buffers never block the caller, and those to pageable memory always do.
  if (to.memory == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || !(stream || local || peer)) {
    wait_until(end);
  }
}

void fill(CUdeviceptr target, uint8_t value, size_t bytes,
          std::optional<CUstream> stream = std::nullopt) {
  if (bytes == 0) return;
  const Allocation allocation = classify(pointer(target), bytes);
  require(allocation.bytes != 0, CUDA_ERROR_INVALID_VALUE);
  Operation operation{.work = {}, .target = pointer(target)};
  operation.duration = kTransferSetup + bytes / kDeviceBytesPerNano;
  operation.work.kind = Work::Kind::Memset;
  operation.work.bytes = bytes;
  operation.work.value = value;
  operation.work.async = stream.has_value();
  operation.work.target_memory = allocation.memory;
  submit(stream.value_or(nullptr), operation);
}

}  // namespace

void free_all_of(Place place) {
  std::erase_if(model().allocations, [&](const auto& entry) {
    const bool owned = entry.second.place.context == place.context;
    if (owned) std::free(entry.first);
    return owned;
  });
}

extern "C" {

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return driver_call(__func__,
                     [&] { *address = allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned int /*flags*/) {
  return driver_call(__func__,
                     [&] { *address = allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED); });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    *address = allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, stream_id(stream));
  });
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned int /*flags*/) {
  return driver_call(
      __func__, [&] { *memory = pointer(allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED)); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return driver_call(__func__, [&] { release(address); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return driver_call(__func__, [&] { release(address, stream_id(stream)); });
}

CUresult cuMemFreeHost(void* memory) {
  return driver_call(__func__, [&] { release(address_of(memory)); });
}

CUresult cuMemcpy(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  return driver_call(__func__, [&] { copy(target, source, bytes); });
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] { copy(target, source, bytes, stream); });
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t bytes) {
  return driver_call(__func__, [&] { copy(target, address_of(source), bytes); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] { copy(target, address_of(source), bytes, stream); });
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t bytes) {
  return driver_call(__func__, [&] { copy(address_of(target), source, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] { copy(address_of(target), source, bytes, stream); });
}

CUresult cuMemcpyDtoD(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  return driver_call(__func__, [&] { copy(target, source, bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] { copy(target, source, bytes, stream); });
}

CUresult cuMemsetD8(CUdeviceptr target, unsigned char value, size_t bytes) {
  return driver_call(__func__, [&] { fill(target, value, bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] { fill(target, value, bytes, stream); });
}

}  // extern "C"
}  // namespace cudasim
