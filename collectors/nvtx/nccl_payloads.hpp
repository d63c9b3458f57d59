// The layouts of NCCL's NVTX payloads.
#pragma once

#include <optional>

#include "collectors/nvtx/nccl_calls.hpp"

namespace gputape::nvtx {

struct NewCommunicator {
  uint64_t hash = 0;
  std::optional<uint64_t> parent{};  // If it was split from one. Its size is then unknown.
  int32_t size = 0;
  std::optional<int32_t> rank{};
  int32_t local_ranks = 1;
};

// Each gives nothing for a payload of another kind.
std::optional<NcclCall> call_in(const Payload& payload);
std::optional<NewCommunicator> made_in(const Payload& payload);
// The communicator's hash.
std::optional<uint64_t> destroyed_in(const Payload& payload);

}  // namespace gputape::nvtx
