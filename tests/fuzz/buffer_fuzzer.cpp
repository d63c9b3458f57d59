// Input: a byte of options, and then CUPTI's records, each a byte that chooses its kind and its own
// bytes. Only pointers are put right. The records must make a block that decodes, and as many must
// be counted when the buffer is lost.

#include <array>
#include <cstring>

#include "collectors/cupti/delivery.hpp"
#include "collectors/cupti/layouts.hpp"
#include "collectors/cupti/translator.hpp"
#include "collectors/cupti/untimed_watch.hpp"
#include "tests/fuzz/fuzz_target.hpp"
#include "tests/unit/fake_host.hpp"
#include "writers/segment/block_decoder.hpp"

namespace gputape::fuzz {
namespace {

using namespace cupti;

struct Kind {
  CUpti_ActivityKind kind;
  size_t size;
};
constexpr auto kKinds = std::to_array<Kind>({
    {CUPTI_ACTIVITY_KIND_RUNTIME, sizeof(CallRecord)},
    {CUPTI_ACTIVITY_KIND_DRIVER, sizeof(CallRecord)},
    {CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API, sizeof(CallRecord)},
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, sizeof(KernelRecord)},
    {CUPTI_ACTIVITY_KIND_MEMCPY, sizeof(CopyRecord)},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, sizeof(PeerCopyRecord)},
    {CUPTI_ACTIVITY_KIND_MEMSET, sizeof(MemsetRecord)},
    {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, kSyncResultOffset + 8},
    {CUPTI_ACTIVITY_KIND_CUDA_EVENT, sizeof(CudaEventRecord)},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, kOverheadDataOffset + 8},
    {CUPTI_ACTIVITY_KIND_MEMORY2, sizeof(MemoryRecord)},
    {CUPTI_ACTIVITY_KIND_DEVICE, sizeof(DeviceRecord)},
    {CUPTI_ACTIVITY_KIND_CONTEXT, sizeof(ContextRecord)},
    {CUPTI_ACTIVITY_KIND_MARKER, 40},
});
constexpr std::array<const char*, 4> kKernelNames = {nullptr, "", "gemm", "_Z4fillPf"};
constexpr std::array kCallNames = {"cudaLaunchKernel", "cudaEventRecord", "cudaGetDevice"};

CUptiResult next_record(uint8_t* bytes, size_t used, CUpti_Activity** record) {
  auto* next = reinterpret_cast<uint8_t*>(*record);
  next = next == nullptr ? bytes
                         : next + std::ranges::find(kKinds, (*record)->kind, &Kind::kind)->size;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < bytes + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

Api api_of(uint32_t version) {
  Api api;
  api.version = version;
  api.next_record = next_record;
  api.callback_name = [](CUpti_CallbackDomain /*domain*/, uint32_t id, const char** name) {
    *name = id <= kCallNames.size() ? kCallNames[id - 1] : nullptr;
    return CUPTI_SUCCESS;
  };
  return api;
}

std::string take_record(std::string_view& input) {
  const auto choice = take<uint8_t>(input);
  const auto [kind, size] = kKinds[choice % kKinds.size()];
  std::string record(size, '\0');
  input.remove_prefix(input.copy(&record[sizeof kind], size - sizeof kind));
  const auto put = [&](size_t offset, const char* pointer) {
    std::memcpy(&record[offset], static_cast<const void*>(&pointer), sizeof pointer);
  };
  std::memcpy(record.data(), &kind, sizeof kind);
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    put(offsetof(KernelRecord, name), kKernelNames[choice / 64]);
  if (kind == CUPTI_ACTIVITY_KIND_DEVICE) put(offsetof(DeviceRecord, name), nullptr);
  if (kind == CUPTI_ACTIVITY_KIND_OVERHEAD) put(kOverheadDataOffset, nullptr);
  return record;
}

// Allocated to its size, so that AddressSanitizer sees a read beyond it.
Buffer buffer_from(std::string_view input) {
  std::string records;
  while (!input.empty()) records += take_record(input);
  Buffer buffer;
  buffer.used = buffer.capacity = records.size();
  buffer.bytes.reset(static_cast<uint8_t*>(std::malloc(std::max<size_t>(1, buffer.used))));
  records.copy(reinterpret_cast<char*>(buffer.bytes.get()), buffer.used);
  return buffer;
}

void check(std::string_view input) {
  static const CallTable kCalls(api_of(kCupti12));
  static segment::BlockEncoder encoder;
  const auto options = take<uint8_t>(input);
  const Api api = api_of((options & 1) != 0 ? kCupti13 : kCupti12);
  Buffer buffer = buffer_from(input);
  buffer.is_after_window = (options & 2) != 0;

  testing::FakeHost host;
  accept_delivery(api, buffer, {100, 200}, host);
  UntimedWatch(host).note_delivery(buffer);

  constexpr size_t kBudget = 10'000;
  FrameTable frames(host.losses(), kBudget);
  SourceLinks links(frames);
  CallOrigins call_origins(links, host.losses(), kBudget);
  NodeOrigins node_origins(links, host.losses(), kBudget);
  Translator translator(api.version, kCalls, call_origins, node_origins,
                        (options & 4) != 0 ? TraceSet{Traced::ApiAll} : TraceSet());
  RecordSink sink(encoder, frames, [] {});
  translator.translate(buffer, sink);
  const segment::SealedBlock sealed = encoder.seal({});
  uint64_t decoded = 0;
  segment::DecodedBlock(sealed.header, sealed.compressed).for_each_table([&](const auto& table) {
    decoded += table.size();
  });

  LossCounters losses;
  translator.count_as_lost(buffer, losses);
  uint64_t lost = 0;
  losses.take_each([&](const Loss& loss) { lost += loss.count; });
  require(lost == decoded, "a lost buffer counts what it would have given");
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gputape::fuzz::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
