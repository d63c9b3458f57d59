#include "tools/recording/blocks_ahead.hpp"

#include <utility>

#include "tools/io/parallel.hpp"

namespace gputape {

void BlocksAhead::start(const BlockEntry& entry) {
  constexpr uint64_t kRecordsWorthAThread = 8192;
  if (!ahead_.empty() || entry.header.records < kRecordsWorthAThread || threads_for(2, 2) < 2)
    return;
  // With both policies, it decodes in get() where no thread can be started.
  ahead_[&entry] = std::async(std::launch::async | std::launch::deferred, &ProcessRecording::decode,
                              &process_, std::cref(entry));
}

const segment::DecodedBlock& BlocksAhead::peek(const BlockEntry& entry) {
  std::unique_ptr<segment::DecodedBlock> block = take(entry);
  const segment::DecodedBlock& peeked = *block;
  std::promise<std::unique_ptr<segment::DecodedBlock>> kept;
  kept.set_value(std::move(block));
  ahead_[&entry] = kept.get_future();
  return peeked;
}

std::unique_ptr<segment::DecodedBlock> BlocksAhead::take(const BlockEntry& entry) {
  auto ahead = ahead_.extract(&entry);
  return ahead ? ahead.mapped().get() : process_.decode(entry);
}

}  // namespace gputape
