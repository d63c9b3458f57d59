#include "tools/recording/growing_recording.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>
#include <utility>

#include "common/units.hpp"
#include "tools/recording/ending.hpp"
#include "tools/recording/find_segments.hpp"

namespace gputape {

bool GrowingRecording::open() {
  // A job makes its folder when it starts CUDA, and its first segment a moment before the first
  // block.
  const auto has_blocks = [](const std::string& segment) {
    std::error_code deleted;
    return std::filesystem::file_size(segment, deleted) > segment::kFileHeaderSize && !deleted;
  };
  if (!std::filesystem::exists(folder_)) return false;
  const std::vector<std::string> segments = find_segments(folder_);
  if (std::ranges::none_of(segments, has_blocks)) return false;
  const std::set<std::string_view> present(segments.begin(), segments.end());
  std::erase_if(bookmarks_, [&](const auto& entry) { return !present.contains(entry.first); });
  recording_ = Recording::open({folder_}, bookmarks_);
  if (!base_time_ && most_backlog_ != UINT64_MAX) {
    for (const ProcessRecording& process : recording_.processes) skip_backlog(process);
  }
  // A process that turns up later, as from another host, may have begun earlier.
  constexpr Nanoseconds kRoomBefore = 3600 * kSecond;
  if (!base_time_) base_time_ = std::max<Nanoseconds>(0, recording_.base_time - kRoomBefore);
  // Those would count the segments that are skipped.
  for (ProcessRecording& process : recording_.processes) process.holes.clear();
  return true;
}

std::vector<GrowingRecording::Growth> GrowingRecording::look(Nanoseconds written_by) {
  std::vector<Growth> growths;
  if (!open()) return growths;
  for (const ProcessRecording& process : recording_.processes) {
    Position& position = positions_[process.id];
    if (position.has_ended) continue;
    position.has_ended = process.end || std::exchange(position.was_gone, is_gone(process.info));
    Growth growth{process, {position.next_block, position.next_block, position.has_ended}};
    for (const BlockEntry& block : process.blocks) {
      const segment::BlockHeader& header = block.header;
      if (header.sequence < position.next_block) continue;
      if (!position.has_ended && process.unix_time(header.sealed.recording, block) > written_by)
        break;
      growth.missing_records +=
          header.records_before - std::min(header.records_before, position.records_before);
      position.records_before = header.records_before + header.records;
      growth.blocks.end = position.next_block = uint64_t{header.sequence} + 1;
    }
    if (growth.blocks.first == growth.blocks.end && !position.has_ended) continue;
    move_bookmarks(process, position.next_block);
    growths.push_back(growth);
  }
  return growths;
}

void GrowingRecording::skip_backlog(const ProcessRecording& process) {
  uint64_t records = 0;
  for (const BlockEntry& block : process.blocks | std::views::reverse) {
    if (records > most_backlog_ / recording_.processes.size()) {
      has_skipped_backlog_ = true;
      return;
    }
    records += block.header.records;
    positions_[process.id] = {block.header.sequence, block.header.records_before};
  }
}

void GrowingRecording::move_bookmarks(const ProcessRecording& process, uint64_t next_block) {
  if (process.blocks.empty()) return;
  uint64_t records = 0;
  const BlockEntry* oldest_needed = nullptr;
  for (auto block = process.blocks.rbegin();
       block != process.blocks.rend() && records < NewBlocks::kRecordsOfContext; ++block) {
    if (block->header.sequence < next_block) records += block->header.records;
    oldest_needed = &*block;
  }
  for (uint32_t file = 0; file < oldest_needed->file; ++file)
    bookmarks_[process.files[file]] = {Bookmark::kPastTheEnd};
  const auto start_of = [](const BlockEntry& block) { return block.offset - block.header.size; };
  const BlockEntry& facts = process.facts_entry;
  const bool are_facts_behind =
      facts.file == oldest_needed->file && facts.offset < oldest_needed->offset;
  bookmarks_[process.files[oldest_needed->file]] = {
      start_of(*oldest_needed), process.facts_block && are_facts_behind ? start_of(facts) : 0};
}

}  // namespace gputape
