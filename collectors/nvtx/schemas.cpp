#include "collectors/nvtx/schemas.hpp"

#include <array>
#include <atomic>
#include <optional>

#include "collectors/nvtx/payload_message.hpp"

namespace gputape::nvtx {
namespace {

constexpr size_t kMostSchemas = 16384;

struct Schema {
  Domain domain;
  uint64_t id;
  const KeptString* name;
  std::optional<SchemaEntry> message;  // With its offset worked out.
  const Schema* next;
};

std::array<std::atomic<const Schema*>, 256> buckets;
std::atomic<size_t> schema_count{0};
std::atomic<uint64_t> next_dynamic_id{kFirstDynamicSchema};

const Schema* find_schema(Domain domain, uint64_t id) {
  const Schema* schema = buckets[id % buckets.size()];
  while (schema != nullptr && (schema->domain != domain || schema->id != id)) schema = schema->next;
  return schema;
}

}  // namespace

uint64_t register_schema(Domain domain, const SchemaAttributes& attributes,
                         const KeptString* name) {
  const bool is_static = (attributes.mask & SchemaAttributes::kHasId) != 0 && attributes.id != 0;
  const uint64_t id = is_static ? attributes.id : next_dynamic_id++;
  const std::optional<SchemaEntry> message = find_message(attributes);
  if ((name == nullptr && !message) || ++schema_count > kMostSchemas) return id;
  auto& bucket = buckets[id % buckets.size()];
  auto* const schema = new Schema{domain, id, name, message, bucket};
  while (!bucket.compare_exchange_weak(schema->next, schema)) {
  }
  return id;
}

Name name_in(Domain domain, std::span<const Payload> payloads) {
  Name of_schema;
  for (const Payload& payload : payloads) {
    const Schema* schema = find_schema(domain, payload.schema);
    if (schema == nullptr) {
      if (schema_count > kMostSchemas) of_schema.is_whole = false;
      continue;
    }
    const Name message = schema->message ? read_message(*schema->message, payload) : Name{};
    if (!message.bytes.empty()) return message;
    if (of_schema.bytes.empty()) of_schema = name_of(schema->name);
  }
  return of_schema;
}

}  // namespace gputape::nvtx
