#include "tools/recording/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "common/split.hpp"
#include "common/units.hpp"
#include "tools/recording/process_index.hpp"

namespace gputape {

bool lists(std::string_view names, std::string_view name) {
  return std::ranges::count(split(names), name) != 0;
}

void Recording::keep_attempt(uint32_t attempt) {
  std::erase_if(processes,
                [&](const ProcessRecording& process) { return process.attempt != attempt; });
  find_base_time();
}

void Recording::find_base_time() {
  Nanoseconds start = segment::kMaxTime;
  for (const ProcessRecording& process : processes) {
    if (process.last != 0) start = std::min(start, process.first);
  }
  // Whole, because HolisticTraceAnalysis rounds to microseconds and would see other fractions.
  base_time = start == segment::kMaxTime ? 0 : start - start % kMicrosecond;
}

void ProcessRecording::shift_by(Nanoseconds offset) {
  const auto shift = [&](Nanoseconds& time) {
    if (time != 0 && time != segment::kMaxTime)
      time = std::clamp(time + offset, Nanoseconds{1}, segment::kMaxTime - 1);
  };
  info.wall_offset =
      std::clamp(info.wall_offset + offset, -segment::kMaxTime / 2, segment::kMaxTime - 1);
  shift(first);
  shift(last);
  for (BlockEntry& block : blocks) shift(block.first), shift(block.last);
  for (GpuError& error : gpu_errors) shift(error.time);
  for (Hole& hole : holes) shift(hole.when.start), shift(hole.when.end);
  for (RecordedWindow& window : windows) shift(window.span.start), shift(window.span.end);
}

Nanoseconds Recording::duration() const {
  Nanoseconds last = base_time;
  for (const ProcessRecording& process : processes) last = std::max(last, process.last);
  return last - base_time;
}

std::unique_ptr<segment::DecodedBlock> ProcessRecording::decode(const BlockEntry& block) const {
  std::string compressed;
  try {
    compressed = SegmentFile(files[block.file]).read(block.offset, block.header.compressed_size);
  } catch (const std::system_error& error) {
    throw segment::DamagedBlock(error.code().message());
  }
  return decode_block(files[block.file], block.header, compressed);
}

bool ProcessRecording::traced(std::string_view name) const {
  return is_imported() || lists(info.traced.view, name);
}

std::string ProcessRecording::label() const {
  return fmt::format("{} (pid {}{})", info.command.view.empty() ? "process" : info.command.view,
                     info.pid, info.rank == kNoRank ? "" : fmt::format(", rank {}", info.rank));
}

}  // namespace gputape
