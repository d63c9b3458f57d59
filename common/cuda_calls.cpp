#include "common/cuda_calls.hpp"

#include <algorithm>
#include <initializer_list>

namespace gputape {
namespace {

using Words = std::initializer_list<std::string_view>;

// "__cudaLaunchKernel_v13000" and "cuLaunchKernel" are both "LaunchKernel".
std::string_view stem(std::string_view name) {
  for (const std::string_view prefix :
       {"__cuda", "cuda", "cu64", "cu", "hipExtModule", "hipModule", "hipExt", "hip"}) {
    if (name.starts_with(prefix)) {
      name.remove_prefix(prefix.size());
      break;
    }
  }
  return name.substr(0, name.find('_'));
}

bool starts_with_any(std::string_view name, Words words) {
  return std::ranges::any_of(words, [&](auto word) { return name.starts_with(word); });
}

CallRole role_of(std::string_view name) {
  const auto starts = [&](Words words) { return starts_with_any(name, words); };
  const auto ends = [&](Words words) {
    return std::ranges::any_of(words, [&](auto word) { return name.ends_with(word); });
  };
  if (starts({"Launch", "GraphLaunch", "GraphUpload", "Memcpy", "Memset", "MemPrefetch",
              "MemDiscard", "MemBatchDecompress", "StreamWriteValue", "StreamBatchMemOp",
              "StreamAddCallback", "StreamAttachMem", "SignalExternalSemaphores"})) {
    return CallRole::StartsWork;
  }
  // A capture into a graphics API's commands makes no graph, and its end has no such parameter.
  if (ends({"CaptureToCig"})) return CallRole::Other;
  if (starts({"StreamBeginCapture", "StreamBeginRecapture"})) return CallRole::BeginsCapture;
  if (starts({"StreamEndCapture"})) return CallRole::EndsCapture;
  if (starts({"EventRecord"}) || ends({"CtxRecordEvent"})) return CallRole::RecordsEvent;
  if (starts({"StreamWait", "WaitExternalSemaphores", "DeviceReset"}) ||
      ends({"Synchronize", "CtxWaitEvent"})) {
    return CallRole::Waits;
  }
  if (starts(
          {"Malloc",      "Free",          "HostAlloc",     "HostRegister",    "HostUnregister",
           "MemAlloc",    "MemFree",       "MemHostAlloc",  "MemHostRegister", "MemHostUnregister",
           "MemCreate",   "MemRelease",    "MemMap",        "MemUnmap",        "MemSetAccess",
           "MemExportTo", "MemImportFrom", "MemPoolTrimTo", "ArrayCreate",     "Array3DCreate",
           "ArrayDestroy"})) {
    return CallRole::ManagesMemory;
  }
  return CallRole::Other;
}

CallKind kind_of(std::string_view name) {
  const auto starts = [&](Words words) { return starts_with_any(name, words); };
  if (starts({"LaunchKernel"})) return CallKind::KernelLaunch;
  if (starts({"GraphLaunch"})) return CallKind::GraphLaunch;
  if (starts({"Launch"})) return CallKind::OtherLaunch;
  if (starts({"Memcpy"})) return CallKind::Copy;
  if (starts({"StreamSynchronize"})) return CallKind::StreamSync;
  if (starts({"DeviceSynchronize", "CtxSynchronize"})) return CallKind::DeviceSync;
  if (starts({"EventSynchronize"})) return CallKind::EventSync;
  if (starts({"DeviceReset"})) return CallKind::DeviceReset;
  if (starts({"StreamWait", "WaitExternalSemaphores"}) || name.ends_with("CtxWaitEvent"))
    return CallKind::StreamWait;
  if (starts({"Free", "MemFree"})) return CallKind::Free;
  if (starts({"EventQuery", "StreamQuery"})) return CallKind::Query;
  if (starts({"GraphExecUpdate"})) return CallKind::GraphUpdate;
  if (starts({"ProfilerStart"})) return CallKind::ProfilerStart;
  if (starts({"ProfilerStop"})) return CallKind::ProfilerStop;
  if (name == "SetDevice" || starts({"InitDevice", "DevicePrimaryCtxRetain", "CtxCreate"}))
    return CallKind::ChoosesDevice;
  return CallKind::Other;
}

}  // namespace

CallTraits CallTraits::of(std::string_view name) {
  name = stem(name);
  return {role_of(name), kind_of(name), name.find("Async") != std::string_view::npos};
}

std::string_view shown_call_name(std::string_view name) {
  constexpr size_t kDigitsOfRelease = 4;
  const size_t digits_begin = name.find_last_not_of("0123456789") + 1;
  if (name.size() - digits_begin >= kDigitsOfRelease &&
      name.substr(0, digits_begin).ends_with("_v")) {
    name = name.substr(0, digits_begin - 2);
  }
  for (const std::string_view suffix : {"_ptsz", "_ptds"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  // nvcc 13 launches through __cudaLaunchKernel, which readers know by its public name.
  if (name.starts_with("__cudaLaunch")) name.remove_prefix(2);
  return name;
}

}  // namespace gputape
