#pragma once

// CUPTI's records as every release from 12.0 to 13.5 lays them out. Releases append fields and
// move none, so we read the oldest structs, and the few newer fields by offset and version.

#include <cupti.h>

#include <cstddef>
#include <type_traits>

#include "collectors/core/raw_memory.hpp"
#include "writers/records/records.hpp"
#include "writers/segment/format.hpp"

namespace gputape::cupti {

using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using MemsetRecord = CUpti_ActivityMemset4;
using CallRecord = CUpti_ActivityAPI;
using SyncRecord = CUpti_ActivitySynchronization;
using CudaEventRecord = CUpti_ActivityCudaEvent;
using OverheadRecord = CUpti_ActivityOverhead;
using MemoryRecord = CUpti_ActivityMemory3;
using DeviceRecord = CUpti_ActivityDevice4;
using ContextRecord = CUpti_ActivityContext;

static_assert(sizeof(KernelRecord) == 208 && offsetof(KernelRecord, name) == 104);
static_assert(sizeof(CopyRecord) == 88 && sizeof(PeerCopyRecord) == 96 &&
              sizeof(MemsetRecord) == 88);
static_assert(sizeof(CallRecord) == 40 && sizeof(SyncRecord) == 40 &&
              sizeof(CudaEventRecord) == 24);
static_assert(sizeof(OverheadRecord) == 40 && sizeof(MemoryRecord) == 120);
static_assert(sizeof(DeviceRecord) == 176 && sizeof(ContextRecord) == 16);

constexpr size_t kOverheadDataOffset = 48;  // A pointer, from 12.4.
constexpr size_t kSyncResultOffset = 48;    // A CUresult, from 12.8.

template <class Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

// Calls `use` with the record, if it is of a kernel, copy or memset.
void visit_work(const CUpti_Activity& record, const auto& use) {
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) use(as<KernelRecord>(record));
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) use(as<CopyRecord>(record));
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) use(as<PeerCopyRecord>(record));
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) use(as<MemsetRecord>(record));
}

inline const CUpti_Activity& record_at(const uint8_t* buffer, uint32_t offset) {
  return *reinterpret_cast<const CUpti_Activity*>(buffer + offset);
}

// Enums are read this way too, as numbers: a later CUPTI may give one beyond the range of our
// header's, and GCC loads a packed field as its type even to pass it by reference.
template <class Field, class Record>
  requires std::is_class_v<Record>
Field field_at(const Record& record, size_t offset) {
  return gputape::field_at<Field>(&record, offset);
}

// A time that cannot be real counts as not measured.
inline Nanoseconds checked_time(uint64_t time) {
  return time < static_cast<uint64_t>(segment::kMaxTime) ? static_cast<Nanoseconds>(time) : 0;
}

inline Timed times_of(const auto& record) {
  return {checked_time(record.start), checked_time(record.end)};
}

}  // namespace gputape::cupti
