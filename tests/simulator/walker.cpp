// The least that a CUPTI client can do: enable every kind, walk the buffers and count the records.
// Load it with CUDA_INJECTION64_PATH. It is the baseline of benchmarks, on a GPU too. If
// WALKER_OUTPUT names a file, it appends a line of JSON with the counts by kind at exit.
// If WALKER_DUMP names one, it appends each record's bytes to it as a line of hexadecimal.
// With WALKER_LAUNCHES_ONLY, the only calls that it enables are launches.
#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <mutex>
#include <vector>

namespace {

constexpr size_t kBufferSize = 256 << 10;

struct Kind {
  CUpti_ActivityKind kind;
  const char* name;
};

constexpr std::array<Kind, 9> kKinds = {{{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernel"},
                                         {CUPTI_ACTIVITY_KIND_MEMCPY, "memcpy"},
                                         {CUPTI_ACTIVITY_KIND_MEMCPY2, "peer"},
                                         {CUPTI_ACTIVITY_KIND_MEMSET, "memset"},
                                         {CUPTI_ACTIVITY_KIND_RUNTIME, "runtime"},
                                         {CUPTI_ACTIVITY_KIND_DRIVER, "driver"},
                                         {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "sync"},
                                         {CUPTI_ACTIVITY_KIND_CUDA_EVENT, "event"},
                                         {CUPTI_ACTIVITY_KIND_OVERHEAD, "overhead"}}};

using Counts = std::array<uint64_t, 256>;

struct Walker {
  std::mutex mutex;
  std::vector<uint8_t*> spare_buffers;
  Counts counts{};
  pid_t process = getpid();
  const char* dump_path = std::getenv("WALKER_DUMP");
};

Walker* walker;

void request_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  const std::lock_guard lock(walker->mutex);
  if (walker->spare_buffers.empty()) {
    walker->spare_buffers.push_back(static_cast<uint8_t*>(std::calloc(1, kBufferSize)));
  }
  *buffer = walker->spare_buffers.back();
  walker->spare_buffers.pop_back();
  *size = kBufferSize;
  *max_records = 0;
}

// From 12.4 on, overhead records end in a pointer that the client must free.
void free_overhead_data(const CUpti_Activity* record) {
  constexpr uint32_t kFirstVersionWithData = 22;
  constexpr size_t kDataOffset = 48;
  uint32_t version = 0;
  if (cuptiGetVersion(&version) != CUPTI_SUCCESS || version < kFirstVersionWithData) return;
  void* data = nullptr;
  std::memcpy(&data, reinterpret_cast<const char*>(record) + kDataOffset, sizeof data);
  std::free(data);
}

void dump(uint8_t* buffer, size_t valid_bytes) {
  std::ofstream output(walker->dump_path, std::ios::app);
  output << std::hex << std::setfill('0');
  CUpti_Activity* next = nullptr;
  cuptiActivityGetNextRecord(buffer, valid_bytes, &next);
  for (size_t offset = 0; offset < valid_bytes; ++offset) {
    if (buffer + offset == reinterpret_cast<uint8_t*>(next)) {
      output << '\n';
      cuptiActivityGetNextRecord(buffer, valid_bytes, &next);
    }
    output << std::setw(2) << int{buffer[offset]};
  }
}

void complete_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                     size_t valid_bytes) {
  if (walker->dump_path != nullptr) dump(buffer, valid_bytes);
  Counts counts{};
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS) {
    ++counts[record->kind % counts.size()];
    if (record->kind == CUPTI_ACTIVITY_KIND_OVERHEAD) free_overhead_data(record);
  }
  std::memset(buffer, 0, valid_bytes);
  const std::lock_guard lock(walker->mutex);
  for (const Kind& each : kKinds) walker->counts[each.kind] += counts[each.kind];
  walker->spare_buffers.push_back(buffer);
}

// CUPTI has had these two since 12.5, and the build's headers may be older.
void enable_launches(const char* function, CUpti_CallbackDomain domain) {
  constexpr CUpti_CallbackId kIdLimit = 2048;
  const auto enable =
      reinterpret_cast<CUptiResult (*)(CUpti_CallbackId, uint8_t)>(dlsym(RTLD_DEFAULT, function));
  if (enable == nullptr) std::abort();
  for (CUpti_CallbackId id = 1; id < kIdLimit; ++id) {
    const char* name = nullptr;
    if (cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name != nullptr &&
        std::strstr(name, "Launch") != nullptr)
      enable(id, 1);
  }
}

void finish() {
  if (getpid() != walker->process) return;
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const char* path = std::getenv("WALKER_OUTPUT");
  if (path == nullptr) return;
  const std::lock_guard lock(walker->mutex);
  std::ofstream output(path, std::ios::app);
  const char* separator = "{";
  for (const Kind& each : kKinds) {
    output << separator << '"' << each.name << "\": " << walker->counts[each.kind];
    separator = ", ";
  }
  output << "}\n";
}

}  // namespace

extern "C" int InitializeInjection() {
  walker = new Walker;
  uint8_t zeroed = 1;
  size_t size = sizeof zeroed;
  cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
  if (cuptiActivityRegisterCallbacks(request_buffer, complete_buffer) != CUPTI_SUCCESS) return 1;
  const bool wants_all_calls = std::getenv("WALKER_LAUNCHES_ONLY") == nullptr;
  for (const Kind& each : kKinds) {
    const bool is_call =
        each.kind == CUPTI_ACTIVITY_KIND_RUNTIME || each.kind == CUPTI_ACTIVITY_KIND_DRIVER;
    if (wants_all_calls || !is_call) cuptiActivityEnable(each.kind);
  }
  if (!wants_all_calls) {
    enable_launches("cuptiActivityEnableRuntimeApi", CUPTI_CB_DOMAIN_RUNTIME_API);
    enable_launches("cuptiActivityEnableDriverApi", CUPTI_CB_DOMAIN_DRIVER_API);
  }
  std::atexit(finish);
  return 1;
}
