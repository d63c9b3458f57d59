#include "collectors/nvtx/payload_message.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace gputape::nvtx {
namespace {

bool is_string(const SchemaEntry& entry) {
  return entry.type == SchemaEntry::kLocaleString || entry.type == SchemaEntry::kUtf8String;
}

// Of one element, which is also its alignment. 0 for nested schemas and the rarer types.
size_t element_size(const SchemaEntry& entry) {
  // By NVTX_PAYLOAD_ENTRY_TYPE, from CHAR to CHAR32.
  constexpr std::array<uint8_t, 28> kSizes = {0, 1, 1, 2, 2, 4, 4, 8,  8, 8, 8, 1, 1, 2,
                                              2, 4, 4, 8, 8, 4, 8, 16, 8, 8, 4, 1, 2, 4};
  if ((entry.flags & SchemaEntry::kIsPointer) != 0 || entry.type == SchemaEntry::kRegisteredString)
    return sizeof(void*);
  if (is_string(entry)) return 1;
  if (entry.type < kSizes.size()) return kSizes[entry.type];
  // BYTE, FLOAT32 and FLOAT64, and then from CATEGORY to TID_UINT64.
  constexpr auto kLaterSizes = std::to_array<std::pair<uint64_t, size_t>>(
      {{32, 1}, {43, 4}, {44, 8}, {68, 4}, {69, 4}, {70, 8}, {71, 4}, {72, 8}, {73, 4}, {74, 8}});
  for (const auto& [type, size] : kLaterSizes) {
    if (type == entry.type) return size;
  }
  return 0;
}

// 0 if it depends on the payload.
size_t element_count(const SchemaEntry& entry) {
  const uint64_t array = entry.flags & SchemaEntry::kArrayMask;
  if ((entry.flags & SchemaEntry::kIsPointer) != 0) return 1;
  if (array == SchemaEntry::kFixedArray || (array == 0 && is_string(entry))) return entry.length;
  return array == 0 ? 1 : 0;
}

}  // namespace

std::optional<SchemaEntry> find_message(const SchemaAttributes& attributes) {
  const auto has = [&](uint64_t field) { return (attributes.mask & field) != 0; };
  if (!has(SchemaAttributes::kHasEntries) || attributes.entries == nullptr) return {};
  const size_t count = has(SchemaAttributes::kHasEntryCount) && attributes.entry_count != 0
                           ? attributes.entry_count
                           : SIZE_MAX;
  const size_t packing = has(SchemaAttributes::kHasAlignment) && attributes.alignment != 0
                             ? attributes.alignment
                             : SIZE_MAX;
  size_t end = 0;
  bool is_end_known = true;
  for (size_t index = 0; index < count && attributes.entries[index].type != 0; ++index) {
    SchemaEntry entry = attributes.entries[index];
    const size_t size = element_size(entry);
    const bool is_placed = size != 0 && (entry.flags & SchemaEntry::kIsOffset) == 0 &&
                           (entry.offset != 0 || is_end_known);
    if (is_placed && entry.offset == 0) {
      const size_t alignment = std::min(size, packing);
      entry.offset = (end + alignment - 1) / alignment * alignment;
    }
    if ((entry.flags & SchemaEntry::kRoleMask) == SchemaEntry::kIsMessage)
      return is_placed ? std::optional(entry) : std::nullopt;
    end = entry.offset + size * element_count(entry);
    is_end_known = is_placed && element_count(entry) != 0;
  }
  return {};
}

Name read_message(const SchemaEntry& entry, const Payload& payload) {
  if (payload.bytes == nullptr || entry.offset >= payload.size ||
      element_size(entry) > payload.size - entry.offset)
    return {};
  const char* const place = payload.bytes + entry.offset;
  const auto pointer = [&] {
    const void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), place, sizeof address);
    return address;
  };
  const bool is_pointer = (entry.flags & SchemaEntry::kIsPointer) != 0;
  if (entry.type == SchemaEntry::kRegisteredString && !is_pointer)
    return name_of(static_cast<const KeptString*>(pointer()));
  const uint64_t array = entry.flags & SchemaEntry::kArrayMask;
  // The other kinds of array have their length in another entry, and need not end in a zero.
  if (!is_string(entry) || array > SchemaEntry::kZeroTerminated) return {};
  size_t longest = entry.length;
  if (longest == 0 && (is_pointer || array == SchemaEntry::kZeroTerminated)) longest = PTRDIFF_MAX;
  if (!is_pointer) longest = std::min(longest, payload.size - entry.offset);
  const char* const text = is_pointer ? static_cast<const char*>(pointer()) : place;
  return text == nullptr ? Name{} : Name{{text, strnlen(text, longest)}};
}

}  // namespace gputape::nvtx
