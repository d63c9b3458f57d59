#include "collectors/nvtx/nccl_payloads.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace gputape::nvtx {
namespace {

// NCCL's schema ids, less kFirstStaticSchema.
constexpr uint64_t kInitRank = 0;
constexpr uint64_t kInitAll = 1;
constexpr uint64_t kDestroy = 2;
constexpr uint64_t kAbort = 3;
constexpr uint64_t kInitRankConfig = 11;
constexpr uint64_t kInitRankScalable = 12;
constexpr uint64_t kSplit = 13;

// What follows the bytes in a call's payload.
enum class Tail : uint8_t { Nothing, Reduction, Root, Peer };

struct Operation {
  uint64_t schema;
  uint64_t config_schema;  // Of the variant that takes a configuration.
  std::string_view name;
  Tail tail;
};

constexpr std::array<Operation, 10> kOperations = {{
    {4, 28, "AllGather", Tail::Nothing},
    {5, 25, "AllReduce", Tail::Reduction},
    {6, 26, "Broadcast", Tail::Root},
    {7, 29, "ReduceScatter", Tail::Reduction},
    {8, 27, "Reduce", Tail::Root},
    {9, 9, "Send", Tail::Peer},
    {10, 10, "Recv", Tail::Peer},
    {16, 30, "AlltoAll", Tail::Nothing},
    {17, 31, "Gather", Tail::Root},
    {18, 32, "Scatter", Tail::Root},
}};

// 0 if the payload is too short.
template <class Field>
Field field_of(const Payload& payload, size_t offset) {
  Field field = 0;
  if (payload.bytes != nullptr && offset + sizeof field <= payload.size)
    std::memcpy(&field, payload.bytes + offset, sizeof field);
  return field;
}

}  // namespace

// From NCCL 2.25 the communicator's hash comes first. Only the size tells the two layouts apart.
std::optional<NcclCall> call_in(const Payload& payload) {
  const uint64_t schema = payload.schema - kFirstStaticSchema;
  const auto* operation = std::ranges::find_if(kOperations, [&](const Operation& known) {
    return known.schema == schema || known.config_schema == schema;
  });
  if (operation == kOperations.end()) return {};
  const size_t size_without_hash = operation->tail == Tail::Nothing ? 8 : 16;
  if (payload.bytes == nullptr || payload.size < size_without_hash) return {};
  const size_t bytes_at = payload.size > size_without_hash ? 8 : 0;

  NcclCall call{operation->name};
  if (bytes_at != 0) call.communicator = field_of<uint64_t>(payload, 0);
  call.bytes = field_of<uint64_t>(payload, bytes_at);
  call.is_point_to_point = operation->tail == Tail::Peer;
  if (operation->tail == Tail::Root) call.root = field_of<int32_t>(payload, bytes_at + 8);
  if (operation->tail == Tail::Peer) call.peer = field_of<int32_t>(payload, bytes_at + 8);
  return call;
}

// Only NCCL 2.25 and later pop with a payload, and each begins with the hash.
std::optional<NewCommunicator> made_in(const Payload& payload) {
  const uint64_t schema = payload.schema - kFirstStaticSchema;
  const auto hash = field_of<uint64_t>(payload, 0);
  if (hash == 0) return {};
  // The rank and size that follow are the parent's, whatever the schema calls them.
  if (schema == kSplit)
    return NewCommunicator{.hash = hash, .parent = field_of<uint64_t>(payload, 8)};
  const auto size = field_of<int32_t>(payload, 8);
  if (schema == kInitAll) return NewCommunicator{.hash = hash, .size = size, .local_ranks = size};
  if (schema != kInitRank && schema != kInitRankConfig && schema != kInitRankScalable) return {};
  return NewCommunicator{.hash = hash, .size = size, .rank = field_of<int32_t>(payload, 12)};
}

std::optional<uint64_t> destroyed_in(const Payload& payload) {
  constexpr size_t kSizeWithHash = 24;
  const uint64_t schema = payload.schema - kFirstStaticSchema;
  if ((schema != kDestroy && schema != kAbort) || payload.size < kSizeWithHash) return {};
  return field_of<uint64_t>(payload, 0);
}

}  // namespace gputape::nvtx
