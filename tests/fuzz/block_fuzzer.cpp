// Input: the payload of one block. The decoder must refuse it, or give records that come back the
// same from the encoder.

#include <memory>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/unit/record_fields.hpp"
#include "writers/segment/block_decoder.hpp"
#include "writers/segment/block_encoder.hpp"

namespace gputape::fuzz {
namespace {

using segment::DecodedBlock;

// A few bytes can stand for a hundred thousand rows, and the later ones show nothing new.
constexpr size_t kRowsChecked = 200;

void check_round_trip(const DecodedBlock& block) {
  static segment::BlockEncoder encoder;
  block.for_each_table([&](const auto& table) {
    for (size_t row = 0; row < std::min(table.size(), kRowsChecked); ++row) encoder.add(table[row]);
  });
  const segment::SealedBlock sealed = encoder.seal({});
  const DecodedBlock copy(sealed.header, sealed.compressed);
  copy.for_each_table([&]<class Record>(const segment::Table<Record>& copied) {
    const segment::Table<Record>& table = block.table<Record>();
    require(copied.size() == std::min(table.size(), kRowsChecked), "every record comes back");
    for (size_t row = 0; row < copied.size(); ++row) {
      require(testing::values_of(copied[row]) == testing::values_of(table[row]),
              "a record comes back unchanged");
    }
  });
}

void check_payload(std::string payload) {
  std::unique_ptr<DecodedBlock> block;
  try {
    block = std::make_unique<DecodedBlock>(std::move(payload));
  } catch (const segment::DamagedBlock&) {
    return;
  } catch (const segment::NeedsNewerReader&) {
    return;
  }
  check_round_trip(*block);
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gputape::fuzz::check_payload({data, data + size});
  return 0;
}
