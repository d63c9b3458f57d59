// make_seeds OUTPUT TRACE...: writes a folder of seeds for each fuzz target. They come from the
// importer and the encoder, and so keep up with the format.

#include <zstd.h>

#include <filesystem>
#include <fstream>
#include <vector>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/recording_input.hpp"
#include "tests/unit/record_fields.hpp"
#include "tests/unit/temporary_folder.hpp"
#include "tools/import/kineto/trace_reader.hpp"

namespace gputape::fuzz {
namespace {

namespace fs = std::filesystem;
using Blocks = std::vector<segment::SealedBlock>;

void write_seed(const fs::path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  require((file << bytes).flush().good(), "a seed can be written");
}

std::string payload_of(const segment::SealedBlock& block) {
  std::string payload(block.header.payload_size, '\0');
  const size_t size = ZSTD_decompress(payload.data(), payload.size(), block.compressed.data(),
                                      block.compressed.size());
  require(size == payload.size(), "a block decompresses");
  return payload;
}

Blocks import_text(std::string_view text) {
  TextSource source(text);
  Blocks blocks;
  const TraceSummary summary = kineto::read_trace(source, "seed", [&](segment::SealedBlock block) {
                                 blocks.push_back(std::move(block));
                               }).front();
  blocks.insert(blocks.begin(), summary.opening_facts);
  blocks.push_back(summary.closing_facts);
  return blocks;
}

void set_to_something(Text& field, int /*row*/) { field = "{}"; }
template <class Field>
void set_to_something(Field& field, int row) {
  field = static_cast<Field>(row);
}

template <class Record>
using Itself = Record;

// An imported trace lacks some kinds and columns.
segment::SealedBlock block_with_every_column() {
  segment::BlockEncoder encoder;
  const auto add = [&]<class Record>(Record record, int row) {
    for_each_column(record, [&](Column, auto& field) { set_to_something(field, row); });
    if constexpr (TimedRecord<Record>) static_cast<Timed&>(record) = {10 * row, 10 * row + 15};
    encoder.add(record);
  };
  for (const int row : {1, 2}) {
    std::apply([&](auto... records) { (add(records, row), ...); }, ForEachKind<Itself>());
  }
  return encoder.seal({100, 50});
}

// The first and the last block hold the facts.
void write_block_seeds(const fs::path& output, const std::string& name, const Blocks& blocks) {
  std::string recording(1, '\0');
  for (size_t index = 0; index < blocks.size(); ++index) {
    const std::string payload = payload_of(blocks[index]);
    write_seed(output / "block" / (name + "-" + std::to_string(index)), payload);
    const bool has_facts = index == 0 || index + 1 == blocks.size();
    recording.append(kFrameStart).append(1, has_facts ? kHoldsFacts : 0).append(payload);
  }
  write_seed(output / "recording" / name, recording);
  write_seed(output / "answers" / name,
             recording + std::string(kFrameStart) + kIsNote + "signal 9\n5 0 xid 79\n");
  recording[0] = kToPerfetto | kInParts;
  write_seed(output / "recording" / (name + "-parts"), recording);
}

void make_seeds(const fs::path& output, const std::vector<fs::path>& traces) {
  fs::remove_all(output);
  for (const fs::path& trace : traces) {
    const std::string text = testing::read_file(trace);
    write_seed(output / "file" / trace.filename(), text);
    if (trace.extension() != ".gz" && trace.extension() != ".zip") {
      write_seed(output / "kineto" / trace.filename(), text);
      write_block_seeds(output, trace.stem(), import_text(text));
    }
  }
  write_block_seeds(output, "every-column", Blocks(3, block_with_every_column()));
}

}  // namespace
}  // namespace gputape::fuzz

// NOLINTNEXTLINE(bugprone-exception-escape): std::terminate reports it and fails the build.
int main(int argc, char** argv) {
  gputape::fuzz::require(argc > 2, "an output folder and traces are given");
  gputape::fuzz::make_seeds(argv[1], {argv + 2, argv + argc});
}
