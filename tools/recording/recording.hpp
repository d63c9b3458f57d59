#pragma once

// A recording on disk: its processes, their facts, and where their blocks are. Opening one reads
// the block headers and the facts, and decompresses no record.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "tools/recording/clock_map.hpp"
#include "tools/recording/gpu_errors.hpp"
#include "tools/recording/segment_file.hpp"
#include "writers/segment/block_decoder.hpp"

namespace gputape {

// Times on the timeline count from Recording::base_time.
struct Span {
  Nanoseconds start = 0;
  Nanoseconds end = segment::kMaxTime;

  // The span is half-open, and what has no duration is in it if its start is.
  [[nodiscard]] bool overlaps(Nanoseconds first, Nanoseconds last) const {
    return first < end && (last > start || first >= start);
  }
};

struct BlockEntry {
  segment::BlockHeader header;
  uint64_t offset = 0;
  uint32_t file = 0;
  Nanoseconds shift = 0;  // By which the base time of its cycle differs from that of the first.
  // The range of its records, in Unix time with clock steps undone.
  Nanoseconds first = 0;
  Nanoseconds last = 0;

  [[nodiscard]] bool has_times() const { return header.last != 0; }
};

// Blocks that were written and cannot be read.
struct Hole {
  enum class Cause : uint8_t { Deleted, Absent, Damaged };
  Cause cause = Cause::Absent;
  uint64_t records = 0;
  Timed when;  // In Unix time, where it is known.
};

// A Window, in Unix time.
struct RecordedWindow {
  Span span;
  std::string capture;
  bool has_calls = false;
  bool has_kernels = false;
};

// A step that was found while reading.
struct FoundStep {
  Timed times;  // From the start of its process.
  uint32_t thread = 0;
  const char* label = "";
};

struct ProcessRecording {
  // Throws segment::DamagedBlock, also if the segment has been deleted meanwhile.
  [[nodiscard]] std::unique_ptr<segment::DecodedBlock> decode(const BlockEntry& block) const;
  [[nodiscard]] Nanoseconds unix_time(Nanoseconds time, const BlockEntry& block) const {
    const Nanoseconds even =
        std::min(clock.even_time(time, block.header.sealed.monotonic), segment::kMaxTime);
    return std::clamp(even + (info.wall_offset + block.shift), Nanoseconds{0},
                      segment::kMaxTime - 1);
  }
  // Whether --trace included the name. An imported trace has what it has.
  [[nodiscard]] bool traced(std::string_view name) const;
  [[nodiscard]] bool is_imported() const { return !info.imported_from.view.empty(); }
  // Moves all its times, to bring its host's clock into line with another's.
  void shift_by(Nanoseconds offset);
  // "python (pid 42, rank 3)".
  [[nodiscard]] std::string label() const;

  uint64_t id = 0;  // The random number in its blocks.
  std::vector<std::string> files;
  uint64_t bytes = 0;
  std::vector<BlockEntry> blocks;  // Of data, in the order written.
  std::vector<Hole> holes;
  std::vector<std::string> flaws;       // What is wrong with the files, in words.
  std::vector<RecordedWindow> windows;  // In the order in which they opened.
  ClockMap clock;
  Nanoseconds first = 0;  // The start of the recording and its last known moment, in Unix time.
  Nanoseconds last = 0;

  BlockEntry facts_entry;
  std::unique_ptr<segment::DecodedBlock> facts_block;  // Holds the texts of what follows.
  std::vector<std::unique_ptr<segment::DecodedBlock>> facts_of_cycles;  // Likewise.
  Process info;
  std::map<uint32_t, Device> devices;
  std::map<uint32_t, uint32_t> device_of_context;
  std::vector<Notice> notices;
  std::vector<GpuError> gpu_errors;
  std::optional<End> end;
  bool was_replaced = false;  // A later process has its pid, through exec.
  uint32_t attempt = 1;
  // In order. If there are any, they take the place of the recorded ones.
  std::vector<FoundStep> found_steps;
  bool has_inferred_steps = false;
};

struct Recording {
  // Each path is a run's folder, a process's folder or a segment. Throws std::runtime_error if one
  // is missing, empty, foreign or too new.
  static Recording open(const std::vector<std::string>& paths,
                        const std::map<std::string, Bookmark>& bookmarks = {});

  [[nodiscard]] Nanoseconds duration() const;
  // From the processes' first times.
  void find_base_time();
  // Times then count from its start.
  void keep_attempt(uint32_t attempt);

  std::vector<ProcessRecording> processes;  // By rank, then by their start.
  std::vector<std::string> flaws;           // Of files that no process can be told for.
  Nanoseconds base_time = 0;                // Unix time, a whole microsecond.
  uint32_t attempts = 1;                    // Of a job that was restarted.
};

// Whether names separated by commas include this one.
bool lists(std::string_view names, std::string_view name);

}  // namespace gputape
