#include "tools/import/nsys/processes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/units.hpp"
#include "tools/io/byte_source.hpp"

namespace gputape::nsys {
namespace {

// Times count from the start of the capture, and may be a little before it.
constexpr Nanoseconds kShift = 86'400 * kSecond;
// With --ts-normalize they are Unix times instead.
constexpr Nanoseconds kLeastUnixTime = 1'000'000'000 * kSecond;
constexpr size_t kMostProcesses = 4096;

}  // namespace

void ProcessWriter::seal() {
  if (encoder_.empty()) return;
  segment::SealedBlock block = encoder_.seal({});
  block.header.process = index_;
  spool_.write(block);
}

Processes::Processes(Database& database, BlockSpool& spool) : spool_(spool) {
  if (Rows rows = database.select("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}); rows.next())
    epoch_ = std::clamp<Nanoseconds>(rows.number(0), 0, segment::kMaxTime / 2);
}

ProcessWriter& Processes::of(int64_t global) {
  ProcessWriter*& process = by_key_[global >> 24];
  if (process != nullptr) return *process;
  if (all_.size() == kMostProcesses)
    throw BadInput(
        fmt::format("has events of more than {} processes, which is more than can be imported",
                    kMostProcesses));
  return *(process = &all_.emplace_back(all_.size(), global, spool_));
}

ProcessWriter* Processes::find(int64_t global) {
  const auto found = by_key_.find(global >> 24);
  return found != by_key_.end() ? found->second : nullptr;
}

Nanoseconds Processes::wall_offset() const { return epoch_ == 0 ? 0 : epoch_ - kShift; }

Timed Processes::times(int64_t start, int64_t end) {
  if (start <= -kShift || end < start || end >= segment::kMaxTime / 2) return {};
  const Nanoseconds shift =
      start >= kLeastUnixTime && start > epoch_ - kShift ? kShift - epoch_ : kShift;
  latest_ = std::max(latest_, end + shift);
  return {start + shift, end + shift};
}

void Processes::end_table() {
  for (ProcessWriter& process : all_) process.seal();
}

}  // namespace gputape::nsys
