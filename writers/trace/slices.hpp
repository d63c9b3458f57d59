#pragma once

// What a trace hands to an output format. Times count nanoseconds from the start of the run.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "writers/records/records.hpp"
#include "writers/trace/value.hpp"

namespace gputape {

// Text that a writer has made from something, so that it need not make it again. `owner` tells
// whose it is: each writer, and each part of a split output, has a number of its own.
struct Rendering {
  uint64_t owner = 0;
  std::string bytes;
};

uint64_t new_rendering_owner();

// A group of tracks: a host process or a GPU.
struct TrackGroup {
  uint32_t pid = 0;
  std::string name;
  std::string label;
  int64_t sort_index = 0;
  mutable Rendering rendering;
};

// The slices of a track nest. Clear `rendering` after changing the name.
struct Track {
  const TrackGroup* group = nullptr;
  uint32_t tid = 0;
  std::string name;
  int64_t sort_index = 0;
  mutable Rendering rendering;
};

struct CounterTrack {
  const TrackGroup* group = nullptr;
  uint32_t id = 0;  // Unique in the group.
  std::string name;
  std::string unit;
  mutable Rendering rendering;
};

// What many slices have in common.
struct SliceType {
  std::string category;
  std::string name;
  Members args;
  mutable Rendering rendering;
};

// Further arguments, which slices of many types have in common.
struct Details {
  Members args;
  mutable Rendering rendering;
};

// The arguments that differ from slice to slice. All are integers but Bandwidth.
enum class Key : uint8_t {
  ExternalId,
  Correlation,
  GraphNode,
  Bandwidth,
  WaitOnStream,
  WaitOnRecord,
  WaitOnEvent,
  Step,
  Sequence,
  ForwardThread,
};
constexpr std::array<std::string_view, 10> kKeyNames = {
    "External id",           "correlation",
    "graph node id",         "memory bandwidth (GB/s)",
    "wait_on_stream",        "wait_on_cuda_event_record_corr_id",
    "wait_on_cuda_event_id", "step",
    "Sequence number",       "Fwd thread id"};

struct OwnArgs {
  struct Entry {
    Key key;
    int64_t integer;
  };

  void add(Key key, int64_t integer) { entries[count++] = {key, integer}; }
  void add_bandwidth(double value) {
    add(Key::Bandwidth, 0);
    bandwidth = value;
  }
  [[nodiscard]] const Entry* begin() const { return entries.data(); }
  [[nodiscard]] const Entry* end() const { return entries.data() + count; }

  std::array<Entry, kKeyNames.size()> entries;  // NOLINT(*-member-init): only `count` are read.
  size_t count = 0;
  double bandwidth = 0;
};

// A call or a forward operator, as the start of arrows. Its id is unique in the whole output.
struct ArrowSource {
  uint64_t id = 0;
  const Track* track = nullptr;
  Nanoseconds start = 0;
  bool is_instant = false;  // The call has no duration.
  bool expected = false;    // Most calls like it do get an arrow.
  bool is_operator = false;
};

// From a call that has been written to the slice that has the arrow.
struct Arrow {
  const ArrowSource* from = nullptr;
  bool is_first = false;  // No earlier arrow starts at that call.
  Nanoseconds lands = 0;  // Within the slice, and not before the call.
};

struct Slice {
  void add(const Details& more) {
    if (!more.args.empty()) details[detail_count++] = &more;
  }
  [[nodiscard]] std::span<const Details* const> all_details() const {
    return {details.data(), detail_count};
  }

  const Track* track = nullptr;
  const SliceType* type = nullptr;
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  OwnArgs args;
  std::array<const Details*, 6> details;  // NOLINT(*-member-init): only `detail_count` are read.
  size_t detail_count = 0;
  const ArrowSource* source = nullptr;
  const Arrow* arrow = nullptr;
};

inline Slice make_slice(const Track& track, const SliceType& type, Nanoseconds start,
                        Nanoseconds end, uint64_t external_id = 0) {
  Slice slice;
  slice.track = &track;
  slice.type = &type;
  slice.start = start;
  slice.end = end;
  if (external_id != 0) slice.args.add(Key::ExternalId, static_cast<int64_t>(external_id));
  return slice;
}

struct TraceHeader {
  Nanoseconds base_time = 0;  // Unix time of the start of the run.
  Members metadata;           // Kineto's other top-level keys.
  bool is_monotonic = false;  // The base time is CLOCK_MONOTONIC's instead.
};

// One output file. The slices of a track come in order of their start, outer ones first.
class TraceWriter {
 public:
  TraceWriter() = default;
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  virtual ~TraceWriter() = default;

  virtual void slice(const Slice& slice) = 0;
  virtual void instant(const Slice& slice) = 0;
  // For a slice whose end is not known when its turn comes. close() gets it again, with its end.
  virtual void open(const Slice& slice) = 0;
  virtual void close(const Slice& slice) = 0;
  virtual void sample(const CounterTrack& track, Nanoseconds time, double value) = 0;
  virtual void finish() = 0;
};

}  // namespace gputape
