#include <filesystem>
#include <map>

#include "tests/unit/catch.hpp"
#include "tools/recording/segment_file.hpp"
#include "writers/segment/block_decoder.hpp"

namespace gputape {
namespace {

TEST_CASE("The kept recordings hold every kind of record", "[compatibility]") {
  std::map<uint32_t, size_t> rows_of_kind;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(KEPT_RECORDINGS)) {
    if (entry.path().extension() != ".tape") continue;
    const SegmentFile file(entry.path());
    const auto flaws = file.scan([&](const segment::BlockHeader& header, uint64_t offset) {
      const segment::DecodedBlock block(header, file.read(offset, header.compressed_size));
      CHECK(block.unknown_records() == 0);
      block.for_each_table([&]<class Record>(const segment::Table<Record>& table) {
        rows_of_kind[Record::kKind] += table.size();
      });
    });
    CHECK(flaws.damaged_bytes == 0);
  }
  REQUIRE_FALSE(rows_of_kind.empty());
  for (const auto& [kind, rows] : rows_of_kind) {
    INFO("kind " << kind << " is in none; see tests/compatibility/record.py");
    CHECK(rows != 0);
  }
}

}  // namespace
}  // namespace gputape
