// Input: see recording_input.hpp. Segment files go through the reader and the timeline to a writer.
// They must be refused with a message, or give valid output.

#include <cstring>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/recording_input.hpp"
#include "tests/fuzz/strict_json.hpp"
#include "tools/export/trace_export.hpp"
#include "tools/export/trace_header.hpp"
#include "writers/chrome/chrome_writer.hpp"
#include "writers/perfetto/perfetto_writer.hpp"

namespace gputape::fuzz {
namespace {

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
