// What a GPU's errors mean.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tools/recording/gpu_errors.hpp"

namespace gputape {
namespace {

struct Xid {
  uint32_t number;
  const char* meaning;
  bool is_program_fault = false;
};

// The commonest in NVIDIA's catalogue.
constexpr auto kXids = std::to_array<Xid>({
    {13, "an exception in a kernel", true},
    {31, "an access to memory that is not mapped", true},
    {43, "the GPU has stopped a program after a fault", true},
    {45, "the driver has cleaned up after a process that was ended", true},
    {48, "an uncorrectable ECC error"},
    {63, "a row of memory is to be remapped"},
    {64, "a row of memory could not be remapped"},
    {74, "an NVLink error"},
    {79, "the GPU has fallen off the bus"},
    {92, "many corrected ECC errors"},
    {94, "a contained memory error"},
    {95, "an uncontained memory error"},
    {119, "the GPU's system processor does not answer"},
    {120, "an error in the GPU's system processor"},
});

}  // namespace

std::string GpuError::text() const {
  if (kind == Kind::Ecc) return "an uncorrectable ECC error";
  if (kind == Kind::Lost) return "no answer at all (NVML says that the GPU is lost)";
  const auto* known = std::ranges::find(kXids, xid, &Xid::number);
  return known == kXids.end() ? fmt::format("XID {}", xid)
                              : fmt::format("XID {} ({})", xid, known->meaning);
}

bool GpuError::is_program_fault() const {
  const auto* known = std::ranges::find(kXids, xid, &Xid::number);
  return kind == Kind::Xid && known != kXids.end() && known->is_program_fault;
}

}  // namespace gputape
