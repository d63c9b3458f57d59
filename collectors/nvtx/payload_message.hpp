#pragma once

// The entry of a payload that its schema marks as the event's message.

#include <optional>

#include "collectors/nvtx/kept_strings.hpp"
#include "collectors/nvtx/payload_abi.hpp"

namespace gputape::nvtx {

// With its offset worked out. Nothing if there is none, or its place depends on the payload.
std::optional<SchemaEntry> find_message(const SchemaAttributes& attributes);
Name read_message(const SchemaEntry& entry, const Payload& payload);

}  // namespace gputape::nvtx
