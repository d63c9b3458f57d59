// The words in which idle time, and the time of a step, is accounted for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gputape {

enum class Cause : uint8_t {
  Unknown,
  DataLoader,
  GarbageCollection,
  Compile,
  Checkpoint,
  Sync,
  LaunchBound,
  Allocator,
  ModuleLoading,
  Gil,
  CpuStarved,
  Io,
  HostCode,
  OtherRank,
  Queued,
  CudaCall,
  Work,  // Not idle time: a kernel or a copy.
};

constexpr size_t kIdleCauses = static_cast<size_t>(Cause::Work);

struct CauseWording {
  const char* key;  // For scripts.
  const char* text;
  const char* advice;
};
const CauseWording& wording_of(Cause cause);
// Its key, except that scripts know a sync's finding as "blocking_sync".
inline std::string_view finding_kind_of(Cause cause) {
  return cause == Cause::Sync ? "blocking_sync" : wording_of(cause).key;
}

}  // namespace gputape
