#include "tests/fuzz/recording_input.hpp"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/unit/temporary_folder.hpp"
#include "writers/segment/block_decoder.hpp"

namespace gputape::fuzz {
namespace {

using segment::BlockHeader;

// What the encoder would have said of this payload.
void describe_payload(std::string_view payload, BlockHeader& header) {
  Nanoseconds first = segment::kMaxTime;
  const auto describe = [&]<class Record>(const segment::Table<Record>& table) {
    if constexpr (kIsActivity<Record>) header.records += table.size();
    if constexpr (TimedRecord<Record> && !std::same_as<Record, OpenRange>) {
      for (size_t row = 0; row < table.size(); ++row) {
        const Timed& times = table.times(row);
        if (!times.has_times()) continue;
        first = std::min({first, times.start, times.end});
        header.last = std::max({header.last, times.start, times.end});
      }
    }
  };
  try {
    segment::DecodedBlock(std::string(payload)).for_each_table(describe);
  } catch (const std::runtime_error&) {
    header.records = 1;
  }
  header.first = std::min(first, header.last);
}

std::string compress(std::string_view payload) {
  static const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> compressor(ZSTD_createCCtx(),
                                                                             ZSTD_freeCCtx);
  std::string bytes(ZSTD_compressBound(payload.size()), '\0');
  bytes.resize(ZSTD_compressCCtx(compressor.get(), bytes.data(), bytes.size(), payload.data(),
                                 payload.size(), 1));
  return bytes;
}

std::string framed(char flags, std::string_view bytes, uint32_t& sequence) {
  if ((flags & kIsUnframed) != 0) return std::string(bytes);
  if ((flags & kFollowsLostBlock) != 0) ++sequence;
  BlockHeader header;
  if ((flags & kHasOwnHeader) != 0) {
    take_bytes(bytes, header);
    header.size = segment::kBlockHeaderSize;
  } else {
    if ((flags & kHasClockPair) != 0) take_bytes(bytes, header.sealed);
    describe_payload(bytes, header);
    header.flags = (flags & kHoldsFacts) != 0 ? segment::kFactsBlock : 0;
    header.process = flags & kOfSecondProcess;
    header.sequence = (flags & kHoldsFacts) != 0 ? sequence : sequence++;
  }
  const std::string compressed = compress(bytes);
  header.compressed_size = compressed.size();
  header.payload_size = bytes.size();
  return segment::block_header_bytes(header) + compressed;
}

}  // namespace

std::vector<std::string> write_segments(std::string_view frames) {
  constexpr size_t kMaxSegments = 4;
  std::vector<std::string> segments;
  std::string_view notes;
  std::array<uint32_t, 2> sequences{};
  for (size_t at = frames.find(kFrameStart); at != std::string_view::npos;) {
    const size_t begin = at + kFrameStart.size();
    at = frames.find(kFrameStart, begin);
    const std::string_view frame = frames.substr(begin, at - begin);
    if (frame.empty()) continue;
    const char flags = frame[0];
    if ((flags & kIsNote) != 0) {
      notes = frame.substr(1);
      continue;
    }
    if (segments.empty() || ((flags & kStartsSegment) != 0 && segments.size() < kMaxSegments)) {
      segments.push_back((flags & kIsUnframed) != 0 ? "" : segment::file_header_bytes());
    }
    segments.back() +=
        framed(flags, frame.substr(1), sequences[(flags & kOfSecondProcess) != 0 ? 1 : 0]);
  }
  static const testing::TemporaryFolder folder;
  // Some file systems wait for the disk when a file is overwritten.
  for (const auto& file : std::filesystem::directory_iterator(folder.path()))
    std::filesystem::remove(file);
  for (const char* name : {"exit-status", "gpu-errors"}) {
    if (!notes.empty()) folder.write(name, notes);
  }
  std::vector<std::string> paths;
  paths.reserve(segments.size());
  for (const std::string& bytes : segments)
    paths.push_back(folder.write(std::to_string(paths.size()) + ".tape", bytes));
  return paths;
}

}  // namespace gputape::fuzz
