// What NVIDIA's headers name, and the simulator does not play.

#include <array>

#include "collectors/nvtx/payload_message.hpp"
#include "common/cuda_calls.hpp"
#include "tests/unit/catch.hpp"

namespace gputape::testing {
namespace {

TEST_CASE("a capture is known by each of its names, but for one that makes no graph") {
  const auto role_of = [](const char* name) { return CallTraits::of(name).role; };
  CHECK(role_of("cudaStreamBeginCaptureToGraph_v12030") == CallRole::BeginsCapture);
  CHECK(role_of("cudaStreamBeginRecaptureToGraph_v13030") == CallRole::BeginsCapture);
  CHECK(role_of("cuStreamEndCapture_ptsz") == CallRole::EndsCapture);
  CHECK(role_of("cuStreamBeginCaptureToCig") == CallRole::Other);
  CHECK(role_of("cuStreamEndCaptureToCig_ptsz") == CallRole::Other);
}

TEST_CASE("an NVTX message is placed after a colour and a thread's id") {
  using namespace nvtx;
  constexpr uint64_t kColour = 69;
  constexpr uint64_t kLongThreadId = 74;
  std::array<SchemaEntry, 4> entries{};
  entries[0].type = kColour;
  entries[1].type = kLongThreadId;
  entries[2].type = SchemaEntry::kUtf8String;
  entries[2].flags = SchemaEntry::kIsMessage | SchemaEntry::kIsPointer;
  SchemaAttributes attributes{};
  attributes.mask = SchemaAttributes::kHasEntries;
  attributes.entries = entries.data();
  CHECK(find_message(attributes).value_or(SchemaEntry()).offset == 16);
}

}  // namespace
}  // namespace gputape::testing
