#include "collectors/nvtx/nccl_calls.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "collectors/nvtx/args_json.hpp"

namespace gputape::nvtx {
namespace {

constexpr size_t kMostCommunicators = 16384;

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

// What the calls of a group do not agree on is left out.
void add_to(NcclCall& sum, const NcclCall& call) {
  ++sum.calls;
  sum.bytes += call.bytes;
  sum.is_point_to_point = sum.is_point_to_point && call.is_point_to_point;
  if (sum.name != call.name) sum.name = sum.is_point_to_point ? "SendRecv" : "Group";
  if (sum.root != call.root) sum.root.reset();
  if (sum.peer != call.peer) sum.peer.reset();
  sum.number = std::max(sum.number, call.number);
  if (sum.communicator != call.communicator) {
    sum = {.name = sum.name,
           .bytes = sum.bytes,
           .calls = sum.calls,
           .is_point_to_point = sum.is_point_to_point};
  }
}

}  // namespace

std::string NcclCall::json(bool with_number) const {
  std::string json;
  json.reserve(256);
  append_key(json, "Collective name");
  json.append("\"").append(name).append("\"");
  if (size != 0) append_number(json, "Group size", size);
  if (communicator != 0) append_hash(json, "NCCL communicator", communicator);
  if (rank) append_number(json, "NCCL rank", *rank);
  append_number(json, "NCCL bytes", bytes);
  if (root) append_number(json, "NCCL root", *root);
  if (peer) append_number(json, "NCCL peer", *peer);
  if (calls > 1) append_number(json, "NCCL grouped calls", calls);
  if (with_number && number != 0) append_number(json, "NCCL call", number);
  return json += '}';
}

// Under the mutex. Null if there is no room, and then its calls have no number.
NcclCalls::Communicator* NcclCalls::find_or_add(uint64_t hash) {
  if (hash == 0 || (communicators_.size() == kMostCommunicators && !communicators_.contains(hash)))
    return nullptr;
  return &communicators_[hash];
}

void NcclCalls::count(NcclCall& call) {
  const std::lock_guard lock(mutex_);
  Communicator* communicator = find_or_add(call.communicator);
  if (communicator == nullptr) return;
  call.size = communicator->size;
  // The ranks in one process share the hash, so a call cannot be told from its peers' calls.
  if (communicator->local_ranks > 1) return;
  call.rank = communicator->rank;
  if (!call.is_point_to_point) call.number = ++communicator->collectives;
}

void NcclCalls::note_if_destroyed(const Payload& payload) {
  constexpr size_t kSizeWithHash = 24;
  const uint64_t schema = payload.schema - kFirstStaticSchema;
  if ((schema != kDestroy && schema != kAbort) || payload.size < kSizeWithHash) return;
  const std::lock_guard lock(mutex_);
  communicators_.erase(field_of<uint64_t>(payload, 0));
}

std::optional<NcclCall> NcclCalls::pushed(std::string_view name, std::span<const Payload> payloads,
                                          Group& group) {
  if (name == "ncclGroupStart") {
    ++group.depth;
    return {};
  }
  if (name == "ncclGroupEnd" || name == "ncclGroupSimulateEnd") {
    if (group.depth != 0) --group.depth;
    return group.depth == 0 ? std::exchange(group.sum, std::nullopt) : std::nullopt;
  }
  if (payloads.empty()) return {};
  note_if_destroyed(payloads.front());
  std::optional<NcclCall> call = call_in(payloads.front());
  if (!call) return {};
  count(*call);
  if (group.sum) {
    add_to(*group.sum, *call);
  } else if (group.depth != 0) {
    group.sum = call;
  }
  return call;
}

// Only NCCL 2.25 and later pop with a payload, and each begins with the hash.
std::string NcclCalls::popped(std::span<const Payload> payloads) {
  if (payloads.empty()) return {};
  const Payload& payload = payloads.front();
  note_if_destroyed(payload);
  const uint64_t schema = payload.schema - kFirstStaticSchema;
  const bool makes_one_rank =
      schema == kInitRank || schema == kInitRankConfig || schema == kInitRankScalable;
  const auto hash = field_of<uint64_t>(payload, 0);
  if (hash == 0 || !(makes_one_rank || schema == kInitAll || schema == kSplit)) return {};

  Communicator made;
  std::string json;
  append_hash(json, "NCCL communicator", hash);
  if (schema == kSplit) {
    // The rank and size that follow are the parent's, whatever the schema calls them.
    append_hash(json, "NCCL parent", field_of<uint64_t>(payload, 8));
  } else {
    made.size = field_of<int32_t>(payload, 8);
    append_number(json, "Group size", made.size);
  }
  if (makes_one_rank) {
    made.rank = field_of<int32_t>(payload, 12);
    append_number(json, "NCCL rank", *made.rank);
  }
  const std::lock_guard lock(mutex_);
  if (Communicator* known = find_or_add(hash)) {
    known->local_ranks += schema == kInitAll ? made.size : 1;
    known->rank = made.rank;
    known->size = made.size;
  }
  return json += '}';
}

}  // namespace gputape::nvtx
