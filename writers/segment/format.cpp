#include "writers/segment/format.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace gputape::segment {
namespace {

static_assert(std::endian::native == std::endian::little, "headers are copied as they are");

constexpr size_t kChecksumSize = sizeof(uint32_t);

void header_fields(auto& header, auto field) {
  field(header.size);
  field(header.flags);
  field(header.process);
  field(header.sequence);
  field(header.records);
  field(header.records_before);
  field(header.first);
  field(header.last);
  field(header.sealed.recording);
  field(header.sealed.monotonic);
  field(header.compressed_size);
  field(header.payload_size);
}

template <class Number>
void append(std::string& bytes, Number value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class Number>
void take(std::string_view& bytes, Number& value) {
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
}

constexpr std::array<uint32_t, 256> kCrcTable = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t remainder = byte;
    for (int bit = 0; bit < 8; ++bit) {
      remainder = (remainder >> 1) ^ ((remainder & 1) != 0 ? 0xedb88320 : 0);
    }
    table[byte] = remainder;
  }
  return table;
}();

bool is_time(Nanoseconds time) { return time >= 0 && time < kMaxTime; }

}  // namespace

uint32_t crc32(std::string_view bytes) {
  uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) {
    crc = (crc >> 8) ^ kCrcTable[(crc ^ static_cast<uint8_t>(byte)) & 0xff];
  }
  return ~crc;
}

std::string file_header_bytes() {
  const FileHeader header;
  std::string bytes(kFileMagic);
  append(bytes, header.version);
  append(bytes, header.size);
  return bytes;
}

std::string block_header_bytes(const BlockHeader& header) {
  std::string bytes(kBlockMagic);
  header_fields(header, [&](auto value) { append(bytes, value); });
  append(bytes, crc32(bytes));
  return bytes;
}

std::optional<FileHeader> parse_file_header(std::string_view bytes) {
  if (bytes.size() < kFileHeaderSize || !bytes.starts_with(kFileMagic)) return std::nullopt;
  bytes.remove_prefix(kFileMagic.size());
  FileHeader header;
  take(bytes, header.version);
  take(bytes, header.size);
  if (header.version == 0 || header.size < kFileHeaderSize) return std::nullopt;
  return header;
}

std::optional<BlockHeader> parse_block_header(std::string_view bytes) {
  if (bytes.size() < kBlockHeaderSize || !bytes.starts_with(kBlockMagic)) return std::nullopt;
  BlockHeader header;
  std::string_view rest = bytes.substr(kBlockMagic.size());
  header_fields(header, [&](auto& value) { take(rest, value); });
  if (header.size < kBlockHeaderSize || header.size > bytes.size()) return std::nullopt;

  // The checksum comes last, behind any fields that a later release has added.
  uint32_t checksum = 0;
  rest = bytes.substr(header.size - kChecksumSize);
  take(rest, checksum);
  if (checksum != crc32(bytes.substr(0, header.size - kChecksumSize))) return std::nullopt;

  const bool within_limits = header.compressed_size <= kMaxPayloadSize &&
                             header.payload_size <= kMaxPayloadSize &&
                             header.records <= kMaxRowsPerBlock && is_time(header.first) &&
                             is_time(header.last) && header.first <= header.last &&
                             is_time(header.sealed.recording) && is_time(header.sealed.monotonic);
  return within_limits ? std::optional(header) : std::nullopt;
}

}  // namespace gputape::segment
