#pragma once

// The framing of a segment file, as docs/format.md describes it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "writers/records/records.hpp"

namespace gputape::segment {

constexpr uint32_t kFormatVersion = 1;
constexpr std::string_view kFileMagic = "\x89GPUTAPE";
constexpr std::string_view kBlockMagic = "\x89TPB";
constexpr std::string_view kFileExtension = ".tape";
constexpr size_t kFileHeaderSize = 16;
constexpr size_t kBlockHeaderSize = 76;

// A reader checks these before it allocates anything.
constexpr size_t kMaxBlockHeaderSize = 1024;
constexpr size_t kMaxPayloadSize = size_t{32} << 20;
constexpr size_t kMaxRowsPerBlock = size_t{1} << 17;
constexpr size_t kMaxTextsPerBlock = size_t{1} << 19;
constexpr Nanoseconds kMaxTime = Nanoseconds{1} << 62;
// Longer texts are cut, so that no single record can overfill a block.
constexpr size_t kMaxTextSize = size_t{1} << 20;

// The columns that every table has; those of its record's fields follow.
constexpr uint32_t kEntryColumn = 0;
constexpr uint32_t kLaneColumn = 1;
constexpr uint32_t kStartColumn = 2;
constexpr uint32_t kDurationColumn = 3;
// These three, which are required, take the place of those two from release 0.2.0 on.
constexpr uint32_t kGapMagnitudeColumn = kColumnsPerTable;
constexpr uint32_t kDurationMagnitudeColumn = kColumnsPerTable + 1;
constexpr uint32_t kLowBitsColumn = kColumnsPerTable + 2;
constexpr uint32_t kKnownColumns = kLowBitsColumn + 1;

// On a table or a column: a reader that does not know it must refuse the block.
constexpr uint64_t kRequired = 1;

// Block flags. Unknown ones in the low byte are ignored; in the high byte they are required.
constexpr uint16_t kFactsBlock = 1;
constexpr uint16_t kOlderSegmentsDeleted = 2;
constexpr uint16_t kHoldsSteps = 4;
constexpr uint16_t kRequiredBlockFlags = 0xff00;

// The recording clock and CLOCK_MONOTONIC at one moment. Both are 0 in an imported recording.
struct ClockPair {
  Nanoseconds recording = 0;
  Nanoseconds monotonic = 0;
};

struct BlockHeader {
  uint16_t size = kBlockHeaderSize;
  uint16_t flags = 0;
  uint64_t process = 0;         // Random; the same in all blocks of a process.
  uint32_t sequence = 0;        // How many data blocks were written before this one.
  uint32_t records = 0;         // Its activity records.
  uint64_t records_before = 0;  // The activity records of all earlier blocks.
  Nanoseconds first = 0;        // The range of its records' times; both 0 if it has none.
  Nanoseconds last = 0;
  ClockPair sealed;
  uint32_t compressed_size = 0;
  uint32_t payload_size = 0;
};

struct SealedBlock {
  BlockHeader header;
  std::string compressed;
};

struct FileHeader {
  uint32_t version = kFormatVersion;
  uint32_t size = kFileHeaderSize;
};

std::string file_header_bytes();
std::string block_header_bytes(const BlockHeader& header);

// Each gives nothing unless the bytes begin with an intact header.
std::optional<FileHeader> parse_file_header(std::string_view bytes);
std::optional<BlockHeader> parse_block_header(std::string_view bytes);

uint32_t crc32(std::string_view bytes);

}  // namespace gputape::segment
