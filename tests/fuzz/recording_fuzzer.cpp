// Input: see recording_input.hpp. Segment files go through the reader and the timeline to a writer.
// They must be refused with a message, or give valid output.

#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/recording_input.hpp"
#include "tests/fuzz/strict_json.hpp"
#include "tests/unit/temporary_folder.hpp"
#include "tools/export/trace_export.hpp"
#include "tools/export/trace_header.hpp"
#include "writers/chrome/chrome_writer.hpp"
#include "writers/perfetto/perfetto_writer.hpp"

namespace gputape::fuzz {
namespace {

using segment::BlockHeader;

template <class Plain>
void take_bytes(std::string_view& bytes, Plain& value) {
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
}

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

std::vector<std::string> write_segments(std::string_view frames) {
  constexpr size_t kMaxSegments = 4;
  std::vector<std::string> segments;
  std::array<uint32_t, 2> sequences{};
  for (size_t at = frames.find(kFrameStart); at != std::string_view::npos;) {
    const size_t begin = at + kFrameStart.size();
    at = frames.find(kFrameStart, begin);
    const std::string_view frame = frames.substr(begin, at - begin);
    if (frame.empty()) continue;
    const char flags = frame[0];
    if (segments.empty() || ((flags & kStartsSegment) != 0 && segments.size() < kMaxSegments)) {
      segments.push_back((flags & kIsUnframed) != 0 ? "" : segment::file_header_bytes());
    }
    segments.back() +=
        framed(flags, frame.substr(1), sequences[(flags & kOfSecondProcess) != 0 ? 1 : 0]);
  }
  static const testing::TemporaryFolder folder;
  std::vector<std::string> paths;
  for (const std::string& bytes : segments) {
    const std::string name = std::to_string(paths.size()) + ".tape";
    // Some file systems wait for the disk when a file is overwritten.
    std::filesystem::remove(folder.path() + "/" + name);
    paths.push_back(folder.write(name, bytes));
  }
  return paths;
}

// Whether the bytes are a run of whole packets, as Perfetto's Trace message is.
bool is_run_of_packets(std::string_view bytes) {
  while (bytes.starts_with('\x0a')) {
    uint64_t size = 0;
    size_t at = 1;
    for (bool more = true; more; ++at) {
      if (at == bytes.size() || at > 5) return false;
      size |= static_cast<uint64_t>(bytes[at] & 0x7f) << (7 * (at - 1));
      more = (bytes[at] & 0x80) != 0;
    }
    if (size > bytes.size() - at) return false;
    bytes.remove_prefix(at + size);
  }
  return bytes.empty();
}

class CheckedOutput final : public Destination, ByteStream {
 public:
  CheckedOutput(const Recording& recording, char options)
      : header_(header_of(recording)), options_(options) {}

  TraceWriter& next_writer() override {
    finish_part();
    writer_ =
        is_json() ? chrome::make_writer(*this, header_) : perfetto::make_writer(*this, header_);
    part_start_ = size();
    return *writer_;
  }
  [[nodiscard]] bool may_fill_up() const override { return (options_ & kInParts) != 0; }
  [[nodiscard]] bool is_full() const override { return size() - part_start_ > kPartSize; }

  void finish_part() {
    if (!writer_) return;
    writer_->finish();
    writer_.reset();
    flush();
    require(is_json() ? is_strict_json(part_) : is_run_of_packets(part_), "the output is valid");
    part_.clear();
  }

 private:
  static constexpr uint64_t kPartSize = 500;

  [[nodiscard]] bool is_json() const { return (options_ & kToPerfetto) == 0; }
  void consume(std::vector<char>& buffer, size_t used) override {
    part_.append(buffer.data(), used);
  }

  TraceHeader header_;
  char options_;
  std::unique_ptr<TraceWriter> writer_;
  std::string part_;
  uint64_t part_start_ = 0;
};

void convert(char options, std::string_view frames) {
  const std::vector<std::string> paths = write_segments(frames);
  if (paths.empty()) return;
  try {
    const Recording recording = Recording::open(paths);
    const Nanoseconds third = recording.duration() / 3;
    const Span window = (options & kMiddleThird) != 0 ? Span{third, 2 * third + 1} : Span{};
    CheckedOutput output(recording, options);
    export_trace(recording, {window}, output);
    output.finish_part();
  } catch (const std::runtime_error& error) {
    require(std::strstr(error.what(), ".tape") != nullptr, "a refusal names the file");
  }
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if (!input.empty()) gputape::fuzz::convert(input[0], input.substr(1));
  return 0;
}
