#include "tools/recording/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <stdexcept>
#include <system_error>
#include <tuple>

#include "common/split.hpp"
#include "common/units.hpp"
#include "tools/io/folders.hpp"
#include "tools/recording/attempts.hpp"
#include "tools/recording/cycles.hpp"
#include "tools/recording/process_index.hpp"
#include "tools/recording/segment_file.hpp"

namespace gputape {
namespace {

namespace fs = std::filesystem;

void find_execs(std::vector<ProcessRecording>& processes) {
  const auto key_of = [](const Process& info) {
    return std::tuple(info.pid_space.view, info.pid, info.start_ticks);
  };
  std::map<decltype(key_of({})), Nanoseconds> latest;
  for (const ProcessRecording& process : processes) {
    Nanoseconds& started = latest[key_of(process.info)];
    started = std::max(started, process.info.started);
  }
  for (ProcessRecording& process : processes) {
    process.was_replaced =
        !process.info.pid_space.view.empty() && process.info.started < latest[key_of(process.info)];
  }
}

std::vector<std::string> segments_of_all(const std::vector<std::string>& paths) {
  std::vector<std::string> segments;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    std::error_code error;
    if (!fs::exists(path, error)) {
      throw std::runtime_error(error ? fmt::format("cannot read {}: {}", path, error.message())
                                     : path + " does not exist");
    }
    const std::vector<std::string> found = find_segments(path);
    if (found.empty()) {
      throw std::runtime_error(path +
                               (fs::is_empty(path, error)
                                    ? " is empty: nothing was recorded there"
                                    : " is not a gputape recording: it has no .tape segments"));
    }
    for (const std::string& segment : found) {
      if (paths.size() == 1 || seen.insert(fs::weakly_canonical(segment, error)).second)
        segments.push_back(segment);
    }
  }
  return segments;
}

std::vector<std::string> describe(const std::string& path, const SegmentFile::Flaws& flaws) {
  std::vector<std::string> lines;
  if (flaws.bad_header) lines.push_back(path + " has a damaged header");
  if (flaws.damaged_bytes != 0) {
    lines.push_back(fmt::format("{} has {} of damage, which was skipped", path,
                                size_text(flaws.damaged_bytes)));
  }
  if (flaws.is_cut) {
    lines.push_back(fmt::format(
        "{} is cut short: {}", path,
        flaws.cut_bytes == 0
            ? "it ends within its header"
            : fmt::format("its last {} are not a whole block, and the records in it are missing",
                          size_text(flaws.cut_bytes))));
  }
  return lines;
}

}  // namespace

bool lists(std::string_view names, std::string_view name) {
  return std::ranges::count(split(names), name) != 0;
}

std::vector<std::string> find_segments(const std::string& path) {
  if (!fs::is_directory(path)) return {path};
  if (std::error_code error; fs::exists(fs::path(path) / kUnfinishedImport, error)) {
    throw std::runtime_error(path +
                             " is an import that has not finished; if none is running, "
                             "delete it and import again");
  }
  std::vector<std::string> segments = files_under(path);
  std::erase_if(segments,
                [](const std::string& file) { return !file.ends_with(segment::kFileExtension); });
  return segments;
}

Recording Recording::open(const std::vector<std::string>& paths,
                          const std::map<std::string, Bookmark>& bookmarks) {
  Recording recording;
  std::map<uint64_t, ProcessIndex> indexes;
  std::optional<std::string> first_error;
  const std::set<std::string> named(paths.begin(), paths.end());
  for (const std::string& path : segments_of_all(paths)) {
    const auto marked = bookmarks.find(path);
    const Bookmark bookmark = marked != bookmarks.end() ? marked->second : Bookmark();
    if (bookmark.resume_at == Bookmark::kPastTheEnd) continue;
    const bool was_named = named.contains(path);
    ProcessIndex* index = nullptr;
    std::vector<std::string> flaws;
    try {
      const SegmentFile file(path);
      flaws = describe(path, file.scan(
                                 [&](const segment::BlockHeader& header, uint64_t offset) {
                                   index = &indexes[header.process];
                                   index->add(path, file, header, offset);
                                 },
                                 bookmark));
    } catch (const std::system_error& error) {
      // A job that is still running may have deleted it since the folder was listed.
      if (was_named || error.code() != std::errc::no_such_file_or_directory) throw;
    } catch (const ForeignFile& error) {
      // One ruined segment must not keep the others from being read.
      if (was_named) throw;
      flaws = {error.what()};
      if (!first_error) first_error = error.what();
    }
    std::ranges::move(flaws,
                      std::back_inserter(index != nullptr ? index->flaws() : recording.flaws));
  }
  if (indexes.empty()) {
    throw std::runtime_error(first_error.value_or(
        paths.front() + " is empty: it has no whole block" +
        (recording.flaws.empty() ? "" : " (" + recording.flaws.front() + ")")));
  }

  for (auto& [id, index] : indexes) recording.processes.push_back(std::move(index).finish());
  std::ranges::sort(recording.processes, {}, [](const ProcessRecording& process) {
    return std::tuple(static_cast<uint64_t>(process.info.rank), process.first,
                      process.files.front());
  });
  merge_cycles(recording.processes);
  recording.find_base_time();
  find_execs(recording.processes);
  recording.attempts = number_attempts(recording.processes);
  return recording;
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
