// Input: bytes that the library takes from the job. They are read as an NVTX schema and its
// payload, as a series of NCCL's ranges, as a Python line table and as a wide name.

#include <algorithm>
#include <cstring>
#include <vector>

#include "collectors/nvtx/nccl_calls.hpp"
#include "collectors/nvtx/payload_message.hpp"
#include "collectors/python/line_table.hpp"
#include "common/wide_text.hpp"
#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/strict_json.hpp"

namespace gputape::fuzz {
namespace {

using namespace nvtx;

// Allocated to its size, so that AddressSanitizer sees a read beyond it.
std::vector<char> take_payload(std::string_view& bytes) {
  const size_t size = take<uint8_t>(bytes) % 64;
  std::vector<char> payload(bytes.begin(), bytes.begin() + std::min(size, bytes.size()));
  bytes.remove_prefix(payload.size());
  return payload;
}

void check_schema(std::string_view bytes) {
  std::vector<SchemaEntry> entries(take<uint8_t>(bytes) % 8 + 1);
  const auto take_size = [&] { return static_cast<uint64_t>(int64_t{take<int8_t>(bytes)}); };
  for (size_t index = 0; index + 1 < entries.size(); ++index) {
    SchemaEntry& entry = entries[index];
    entry.flags = take<uint16_t>(bytes);
    entry.type = take<uint8_t>(bytes);
    entry.length = take_size();
    entry.offset = take_size();
  }
  SchemaAttributes attributes{};
  attributes.mask = take<uint8_t>(bytes);
  attributes.entries = entries.data();
  attributes.entry_count = take_size();
  attributes.alignment = take_size();
  const std::optional<SchemaEntry> message = find_message(attributes);
  // Only the job can vouch for a pointer.
  if (!message || (message->flags & SchemaEntry::kIsPointer) != 0 ||
      message->type == SchemaEntry::kRegisteredString)
    return;
  const std::vector<char> payload = take_payload(bytes);
  const std::string_view name = read_message(*message, {0, payload.size(), payload.data()}).bytes;
  require(name.empty() ||
              (name.begin() >= payload.data() && name.end() <= payload.data() + payload.size()),
          "a message lies in its payload");
}

void check_nccl(std::string_view bytes) {
  constexpr std::array kNames = {"ncclGroupStart", "ncclGroupEnd", "ncclAllReduce"};
  NcclCalls calls;
  NcclCalls::Group group;
  while (!bytes.empty()) {
    const size_t action = take<uint8_t>(bytes) % (kNames.size() + 1);
    const uint64_t schema = kFirstStaticSchema + take<uint8_t>(bytes) % 40;
    const std::vector<char> own = take_payload(bytes);
    const std::array payloads = {Payload{schema, own.size(), own.data()}};
    std::string json;
    if (action == kNames.size()) {
      json = calls.popped(payloads);
    } else if (const std::optional<NcclCall> call = calls.pushed(kNames[action], payloads, group)) {
      json = call->json(true);
    }
    require(json.empty() || is_strict_json(json), "a call's args are JSON");
  }
}

void check_line_table(std::string_view bytes) {
  const auto first_line = take<int32_t>(bytes);
  const auto instruction = take<int32_t>(bytes);
  for (const int minor : {10, 11}) {
    const uint64_t line =
        python::line_in({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, minor,
                        first_line, instruction);
    require(line <= INT64_MAX, "a line is not negative");
  }
}

void check_wide_name(std::string_view bytes) {
  std::wstring wide;
  while (!bytes.empty()) wide += take<wchar_t>(bytes);
  require(to_utf8(wide).size() >= wide.size(), "no letter is lost");
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace gputape::fuzz;
  for (const auto check : {check_schema, check_nccl, check_line_table, check_wide_name})
    check({reinterpret_cast<const char*>(data), size});
  return 0;
}
