// Recording::open(): from segments to processes, their cycles and their attempts.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <system_error>
#include <tuple>

#include "common/units.hpp"
#include "tools/recording/attempts.hpp"
#include "tools/recording/cycles.hpp"
#include "tools/recording/find_segments.hpp"
#include "tools/recording/process_index.hpp"
#include "tools/recording/recording.hpp"

namespace gputape {
namespace {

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

}  // namespace gputape
