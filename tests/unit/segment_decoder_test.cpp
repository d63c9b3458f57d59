#include "tests/unit/catch.hpp"
#include "writers/segment/block_decoder.hpp"
#include "writers/segment/block_encoder.hpp"

namespace gputape::segment {
namespace {

// Payloads are spelled out here, as another release or a damaged disk might give them.
struct ColumnSpec {
  uint64_t id = 0;
  std::vector<uint64_t> values;
  uint64_t flags = 0;
};

struct TableSpec {
  uint64_t kind = 0;
  uint64_t rows = 0;
  uint64_t entries = 0;
  std::vector<ColumnSpec> columns = {};
  uint64_t flags = 0;
};

std::string numbers(const std::vector<uint64_t>& values) {
  ByteWriter bytes;
  for (const uint64_t value : values) bytes.number(value);
  return std::string(bytes.view());
}

// Its only text, number 1, is "main".
std::string payload_of(const std::vector<TableSpec>& tables) {
  std::string directory = numbers({1, 1, 4, tables.size()});
  std::string data = numbers({4}) + "main";
  for (const TableSpec& table : tables) {
    directory +=
        numbers({table.kind, table.flags, table.rows, table.entries, table.columns.size()});
    for (const ColumnSpec& column : table.columns) {
      const std::string bytes = numbers(column.values);
      directory += numbers({column.id, column.flags, bytes.size()});
      data += bytes;
    }
  }
  return directory + data;
}

TableSpec thread_7_named_main() { return {ThreadName::kKind, 1, 1, {{4, {7}}, {5, {1}}}}; }

void check_has_thread_7_named_main(const DecodedBlock& block) {
  REQUIRE(block.table<ThreadName>().size() == 1);
  CHECK(block.table<ThreadName>()[0].thread == 7);
  CHECK(block.table<ThreadName>()[0].name.view == "main");
}

std::string damage_in(const std::string& payload) {
  try {
    const DecodedBlock block(payload);
  } catch (const DamagedBlock& error) {
    return error.what();
  }
  return "none";
}

SealedBlock small_block() {
  BlockEncoder encoder;
  encoder.add(Overhead{{10, 20}, "Buffer Flush"});
  return encoder.seal({});
}

TEST_CASE("An unknown kind is skipped and counted, unless it is required", "[segment]") {
  TableSpec unknown{999, 3, 2, {{0, {0, 1, 1}}, {4, {300, 400}}}};
  const DecodedBlock block(payload_of({unknown, thread_7_named_main()}));
  check_has_thread_7_named_main(block);
  CHECK(block.unknown_records() == 3);

  unknown.flags = kRequired;
  CHECK_THROWS_AS(DecodedBlock(payload_of({unknown})), NeedsNewerReader);
}

TEST_CASE("An unknown column is skipped, unless it is required", "[segment]") {
  const uint64_t id = GENERATE(6, 31, 32, 1000);
  TableSpec table = thread_7_named_main();
  table.columns.insert(table.columns.begin(), {id, {12345}});
  check_has_thread_7_named_main(DecodedBlock(payload_of({table})));

  table.columns[0].flags = kRequired;
  CHECK_THROWS_AS(DecodedBlock(payload_of({table})), NeedsNewerReader);
}

TEST_CASE("A known kind or column may be required", "[segment]") {
  TableSpec table = thread_7_named_main();
  table.flags = table.columns[0].flags = kRequired;
  check_has_thread_7_named_main(DecodedBlock(payload_of({table})));
}

TEST_CASE("A column that an older release lacked reads as zeros", "[segment]") {
  const DecodedBlock block(payload_of({{ThreadName::kKind, 1, 1, {{4, {7}}}}}));
  CHECK(block.table<ThreadName>()[0].thread == 7);
  CHECK(block.table<ThreadName>()[0].name.view.empty());
}

TEST_CASE("Only the high byte of a block's flags is required", "[segment]") {
  SealedBlock sealed = small_block();
  sealed.header.flags = 0x80;
  CHECK(DecodedBlock(sealed.header, sealed.compressed).table<Overhead>().size() == 1);
  sealed.header.flags = 0x100;
  CHECK_THROWS_AS(DecodedBlock(sealed.header, sealed.compressed), NeedsNewerReader);
}

TEST_CASE("Counts are checked before anything is allocated for them", "[segment]") {
  // Allocating first would end in bad_alloc or length_error, not in these messages.
  constexpr uint64_t kHuge = uint64_t{1} << 60;
  CHECK(damage_in(numbers({kHuge, 0, 0, 0})) == "too many texts");
  CHECK(damage_in(numbers({0, 0, 0, kHuge})) == "too many tables");
  CHECK(damage_in(numbers({0, 0, 0, 1, Call::kKind, 0, 1, 1, kHuge})) == "too many columns");
  CHECK(damage_in(numbers({0, kHuge, 0, 0})) == "a column is cut off");
  CHECK(damage_in(numbers({1, 9, 0, 0, kHuge})) == "too many bytes in a text");
  CHECK(damage_in(payload_of({{Call::kKind, kHuge, 1}})) == "too many records");
  CHECK(damage_in(payload_of({{Call::kKind, 1, kHuge}})) == "too many entries");
}

TEST_CASE("The limit on rows holds for all tables together", "[segment]") {
  const TableSpec most{Overhead::kKind, kMaxRowsPerBlock - 1, 1};
  CHECK(damage_in(payload_of({most, {Call::kKind, 1, 1}})) == "none");
  CHECK(damage_in(payload_of({most, {Call::kKind, 2, 1}})) == "too many records");
}

TEST_CASE("Indices and times are checked", "[segment]") {
  const auto damage_with = [](const ColumnSpec& column) {
    return damage_in(payload_of({{Range::kKind, 1, 1, {column}}}));
  };
  CHECK(damage_with({kEntryColumn, {1}}) == "an index is out of range");
  CHECK(damage_with({kLaneColumn, {1}}) == "an index is out of range");
  CHECK(damage_with({4, {2}}) == "an index is out of range");
  CHECK(damage_with({11, {2}}) == "an index is out of range");
  CHECK(damage_with({kStartColumn, {zigzag(-1)}}) == "a time is out of range");
  CHECK(damage_with({kDurationColumn, {kMaxTime}}) == "a time is out of range");
  CHECK(damage_with({kDurationColumn, {kMaxTime - 1}}) == "none");
  CHECK(damage_with({kGapMagnitudeColumn, {zigzag(-1)}}) == "a time is out of range");
  CHECK(damage_with({kDurationMagnitudeColumn, {zigzag(kLargestMagnitude)}}) == "none");
  for (const uint64_t magnitude : {uint64_t{kLargestMagnitude + 1}, uint64_t{INT64_MAX}})
    CHECK(damage_with({kDurationMagnitudeColumn, {zigzag(magnitude)}}) == "a time is out of range");
  const std::vector<ColumnSpec> nine_bits = {{kGapMagnitudeColumn, {zigzag(160)}},
                                             {kLowBitsColumn, {1}}};
  CHECK(damage_in(payload_of({{Range::kKind, 1, 1, nine_bits}})) == "a number is cut off");
  CHECK(damage_in(payload_of({{Range::kKind, 1, 0}})) == "an index is out of range");
  CHECK(damage_in(payload_of({thread_7_named_main(), thread_7_named_main()})) ==
        "a table is there twice");
}

TEST_CASE("A payload cut at any byte is refused", "[segment]") {
  const std::string payload = payload_of({thread_7_named_main()});
  for (size_t size = 0; size < payload.size(); ++size) {
    CHECK_THROWS_AS(DecodedBlock(payload.substr(0, size)), DamagedBlock);
  }
}

TEST_CASE("No flipped bit changes what a block says", "[segment]") {
  const SealedBlock sealed = small_block();
  const std::string intact = block_header_bytes(sealed.header) + sealed.compressed;
  for (size_t bit = 0; bit < intact.size() * 8; ++bit) {
    CAPTURE(bit);
    std::string bytes = intact;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    const std::optional<BlockHeader> header = parse_block_header(bytes);
    REQUIRE(header.has_value() == (bit / 8 >= kBlockHeaderSize));
    if (!header) continue;
    try {
      // zstd's frame has bits that mean nothing.
      const DecodedBlock block(*header, std::string_view(bytes).substr(header->size));
      REQUIRE(block.table<Overhead>().size() == 1);
      CHECK(block.table<Overhead>().times(0) == Timed{10, 20});
      CHECK(block.table<Overhead>()[0].name.view == "Buffer Flush");
    } catch (const DamagedBlock&) {
      continue;
    }
  }
}

TEST_CASE("A header with a good checksum must still keep the limits", "[segment]") {
  using Change = void (*)(BlockHeader&);
  const std::vector<Change> changes = {
      [](BlockHeader& header) { header.compressed_size = kMaxPayloadSize + 1; },
      [](BlockHeader& header) { header.payload_size = kMaxPayloadSize + 1; },
      [](BlockHeader& header) { header.records = kMaxRowsPerBlock + 1; },
      [](BlockHeader& header) { header.first = -1; },
      [](BlockHeader& header) { header.first = header.last + 1; },
      [](BlockHeader& header) { header.last = kMaxTime; },
      [](BlockHeader& header) { header.sealed.monotonic = kMaxTime; },
      [](BlockHeader& header) { header.size = kBlockHeaderSize - 1; },
  };
  for (const Change change : changes) {
    BlockHeader header = small_block().header;
    REQUIRE(parse_block_header(block_header_bytes(header)));
    change(header);
    CHECK_FALSE(parse_block_header(block_header_bytes(header)));
  }
}

TEST_CASE("A payload must have the size that its header gives", "[segment]") {
  SealedBlock sealed = small_block();
  sealed.header.payload_size += GENERATE(-1, 1);
  CHECK_THROWS_AS(DecodedBlock(sealed.header, sealed.compressed), DamagedBlock);
}

TEST_CASE("A later release may add fields to the block header", "[segment]") {
  BlockHeader header = small_block().header;
  header.size += 8;
  std::string bytes = block_header_bytes(header);
  bytes.replace(bytes.size() - sizeof(uint32_t), sizeof(uint32_t), "newfield");
  const uint32_t checksum = crc32(bytes);
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);

  const std::optional<BlockHeader> parsed = parse_block_header(bytes);
  REQUIRE(parsed);
  CHECK(parsed->size == bytes.size());
  CHECK(parsed->last == 20);
}

TEST_CASE("The checksum is the CRC-32 of zlib", "[segment]") {
  CHECK(crc32("123456789") == 0xcbf43926);
}

}  // namespace
}  // namespace gputape::segment
