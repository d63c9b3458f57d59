#include "collectors/nvtx/nccl_calls.hpp"

#include <algorithm>
#include <utility>

#include "collectors/nvtx/args_json.hpp"
#include "collectors/nvtx/nccl_payloads.hpp"

namespace gputape::nvtx {
namespace {

constexpr size_t kMostCommunicators = 16384;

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
  const std::optional<uint64_t> hash = destroyed_in(payload);
  if (!hash) return;
  const std::lock_guard lock(mutex_);
  communicators_.erase(*hash);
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

std::string NcclCalls::popped(std::span<const Payload> payloads) {
  if (payloads.empty()) return {};
  note_if_destroyed(payloads.front());
  const std::optional<NewCommunicator> made = made_in(payloads.front());
  if (!made) return {};

  std::string json;
  append_hash(json, "NCCL communicator", made->hash);
  if (made->parent) {
    append_hash(json, "NCCL parent", *made->parent);
  } else {
    append_number(json, "Group size", made->size);
  }
  if (made->rank) append_number(json, "NCCL rank", *made->rank);
  const std::lock_guard lock(mutex_);
  if (Communicator* known = find_or_add(made->hash)) {
    known->local_ranks += made->local_ranks;
    known->rank = made->rank;
    known->size = made->size;
  }
  return json += '}';
}

}  // namespace gputape::nvtx
