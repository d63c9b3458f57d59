#include "writers/perfetto/perfetto_writer.hpp"

#include <algorithm>
#include <utility>

#include "writers/perfetto/packet_stream.hpp"
#include "writers/trace/utf8.hpp"

namespace gputape::perfetto {
namespace {

using protozero::pbf_writer;

// NOLINTBEGIN(misc-no-recursion): whoever makes a Value bounds its depth.
struct AnnotationWriter {
  void operator()(std::nullptr_t) const { out.add_string(annotation::kString, "null"); }
  void operator()(bool truth) const { out.add_bool(annotation::kBool, truth); }
  void operator()(int64_t number) const { out.add_int64(annotation::kInteger, number); }
  void operator()(uint64_t number) const {
    out.add_uint64(number > INT64_MAX ? annotation::kUnsigned : annotation::kInteger, number);
  }
  void operator()(double number) const { out.add_double(annotation::kDouble, number); }
  void operator()(const std::string& text) const {
    out.add_uint64(annotation::kStringId, packets.intern(interned::kAnnotationStrings, text));
  }
  void operator()(const List& list) const {
    // Perfetto passes over what is empty, which would shift the items after it.
    if (list.empty()) out.add_string(annotation::kString, "[]");
    for (const Value& value : list) {
      pbf_writer item(out, annotation::kArrayValues);
      std::visit(AnnotationWriter{item, packets}, value.content);
    }
  }
  void operator()(const Members& members) const {
    if (members.empty()) out.add_string(annotation::kString, "{}");
    add_members(annotation::kDictEntries, members);
  }

  void add_members(uint32_t field, const Members& members) const {
    for (const Member& member : members) {
      pbf_writer entry(out, field);
      entry.add_uint64(annotation::kNameId, packets.intern(interned::kAnnotationNames, member.key));
      std::visit(AnnotationWriter{entry, packets}, member.value.content);
    }
  }

  pbf_writer& out;
  PacketStream& packets;
};
// NOLINTEND(misc-no-recursion)

// The trace processor sorts packets by time and keeps the order of equal ones. So a slice's end
// can follow its begin at once, and what is written between them falls inside it.
class PerfettoWriter final : public TraceWriter {
 public:
  PerfettoWriter(ByteStream& stream, const TraceHeader& header) : packets_(stream) {
    packets_.write([&](pbf_writer& packet) {
      const uint32_t base_clock =
          header.is_monotonic ? clock_snapshot::kMonotonic : clock_snapshot::kRealtime;
      pbf_writer snapshot(packet, packet::kClockSnapshot);
      for (const auto& [id, time] : {std::pair{clock_snapshot::kBoottime, Nanoseconds{0}},
                                     std::pair{base_clock, header.base_time}}) {
        pbf_writer clock(snapshot, clock_snapshot::kClocks);
        clock.add_uint32(clock_snapshot::kClockId, id);
        clock.add_uint64(clock_snapshot::kClockTimestamp, time);
      }
    });
    // Without this, Perfetto ignores the ranks of processes and threads. v52 and older always do.
    packets_.write([](pbf_writer& packet) {
      pbf_writer root(packet, packet::kTrackDescriptor);
      root.add_uint64(descriptor::kUuid, descriptor::kRootUuid);
      root.add_uint32(descriptor::kProcessOrdering, descriptor::kExplicitOrdering);
      root.add_uint32(descriptor::kThreadOrdering, descriptor::kExplicitOrdering);
    });
  }

  // A flow id on a slice links it to one other. The arrows that cannot be made so (the second of a
  // graph launch, one that lands late) use legacy flow events, which bind by time as in JSON.
  void slice(const Slice& slice) override {
    const ArrowSource* source = slice.source;
    const Arrow* arrow = slice.arrow;
    const bool is_plain_arrow = arrow != nullptr && has_flow_id(*arrow->from) && arrow->is_first &&
                                arrow->lands == slice.start;
    begin(slice, event::kSliceBegin, [&](pbf_writer& out) {
      if (source != nullptr && has_flow_id(*source))
        out.add_fixed64(event::kFlowIds, flow_id(*source));
      if (is_plain_arrow) out.add_fixed64(event::kTerminatingFlowIds, flow_id(*arrow->from));
    });
    // Nothing written later could fall inside a call that has no duration.
    if (source != nullptr && source->is_instant)
      write_legacy_flow('s', source->id, *slice.track, slice.start, false);
    if (arrow != nullptr && !is_plain_arrow) {
      const ArrowSource& from = *arrow->from;
      const uint64_t id = from.is_instant ? from.id : --last_legacy_id_;
      if (!from.is_instant) write_legacy_flow('s', id, *from.track, from.start, from.is_operator);
      write_legacy_flow('f', id, *slice.track, arrow->lands, from.is_operator);
    }
    close(slice);
  }

  void instant(const Slice& slice) override {
    begin(slice, event::kInstant, [](pbf_writer& /*out*/) {});
  }
  void open(const Slice& slice) override {
    begin(slice, event::kSliceBegin, [](pbf_writer& /*out*/) {});
  }

  void close(const Slice& slice) override {
    write_event(uuid_of(*slice.track), slice.end, {},
                [](pbf_writer& out) { out.add_uint32(event::kType, event::kSliceEnd); });
  }

  void sample(const CounterTrack& track, Nanoseconds time, double value) override {
    write_event(uuid_of(track), time, {}, [&](pbf_writer& out) {
      out.add_uint32(event::kType, event::kCounter);
      out.add_double(event::kDoubleCounterValue, value);
    });
  }

  void finish() override {}

 private:
  static bool has_flow_id(const ArrowSource& source) {
    return source.expected && !source.is_instant;
  }
  // Perfetto numbers legacy flows from 0 in the same space.
  static uint64_t flow_id(const ArrowSource& source) { return source.id | uint64_t{1} << 62; }

  // Inlined, protozero writes a constant tag as one byte and not in a loop.
  [[gnu::flatten]] void write_event(uint64_t track, Nanoseconds time, std::string_view rendered,
                                    auto fill) {
    event_.assign(rendered);
    pbf_writer out(event_);
    out.add_uint64(event::kTrackUuid, track);
    fill(out);
    packets_.write([&](pbf_writer& packet) {
      packet.add_uint64(packet::kTimestamp, time);
      // A reader that has lost the interned strings then skips the event, and counts it.
      packet.add_uint32(packet::kSequenceFlags, packet::kNeedsState);
      packet.add_message(packet::kTrackEvent, event_);
    });
  }

  void begin(const Slice& slice, uint32_t type, auto add_flows) {
    packets_.forget_strings_if_many();
    if (std::exchange(keys_generation_, packets_.generation()) != packets_.generation()) {
      for (size_t key = 0; key < kKeyNames.size(); ++key) {
        key_ids_[key] = packets_.intern(interned::kAnnotationNames, std::string(kKeyNames[key]));
      }
    }
    write_event(uuid_of(*slice.track), slice.start, rendered(*slice.type), [&](pbf_writer& out) {
      for (const Details* details : slice.all_details()) event_ += rendered(*details);
      out.add_uint32(event::kType, type);
      for (const auto& [key, integer] : slice.args) {
        pbf_writer arg(out, event::kAnnotations);
        arg.add_uint64(annotation::kNameId, key_ids_[static_cast<size_t>(key)]);
        key == Key::Bandwidth ? arg.add_double(annotation::kDouble, slice.args.bandwidth)
                              : arg.add_int64(annotation::kInteger, integer);
      }
      add_flows(out);
    });
  }

  void write_legacy_flow(char phase, uint64_t id, const Track& track, Nanoseconds time,
                         bool is_backward) {
    write_event(uuid_of(track), time, rendered(is_backward ? backward_type_ : flow_type_),
                [&](pbf_writer& out) {
                  pbf_writer legacy(out, event::kLegacyEvent);
                  legacy.add_int32(legacy_event::kPhase, phase);
                  legacy.add_uint64(legacy_event::kUnscopedId, id);
                  legacy.add_bool(legacy_event::kBindToEnclosing, true);
                });
  }

  // Fields of a TrackEvent.
  std::string_view rendered(const SliceType& type) {
    Rendering& rendering = type.rendering;
    if (std::exchange(rendering.owner, packets_.generation()) != packets_.generation()) {
      rendering.bytes.clear();
      pbf_writer out(rendering.bytes);
      out.add_uint64(event::kCategoryIds, packets_.intern(interned::kCategories, type.category));
      out.add_uint64(event::kNameId, packets_.intern(interned::kEventNames, type.name));
      AnnotationWriter{out, packets_}.add_members(event::kAnnotations, type.args);
    }
    return rendering.bytes;
  }

  std::string_view rendered(const Details& details) {
    Rendering& rendering = details.rendering;
    if (std::exchange(rendering.owner, packets_.generation()) != packets_.generation()) {
      rendering.bytes.clear();
      pbf_writer out(rendering.bytes);
      AnnotationWriter{out, packets_}.add_members(event::kAnnotations, details.args);
    }
    return rendering.bytes;
  }

  // Writes the track's descriptor unless this file has it.
  void describe(Rendering& rendering, uint64_t uuid, auto fill) {
    if (std::exchange(rendering.owner, owner_) == owner_) return;
    packets_.write([&](pbf_writer& packet) {
      pbf_writer out(packet, packet::kTrackDescriptor);
      out.add_uint64(descriptor::kUuid, uuid);
      fill(out);
    });
  }

  static void add_rank(pbf_writer& out, int64_t sort_index) {
    out.add_int32(descriptor::kSiblingOrderRank,
                  static_cast<int32_t>(std::clamp<int64_t>(sort_index, INT32_MIN, INT32_MAX)));
  }

  // Groups, threads and counters take turns in the two low bits. Pids are below 2^30.
  uint64_t uuid_of(const TrackGroup& group) {
    const uint64_t uuid = uint64_t{group.pid} << 2 | 1;
    describe(group.rendering, uuid, [&](pbf_writer& out) {
      add_rank(out, group.sort_index);
      pbf_writer process(out, descriptor::kProcess);
      process.add_uint32(descriptor::kPid, group.pid);
      process.add_string(descriptor::kProcessName, valid_utf8(group.name));
    });
    return uuid;
  }

  uint64_t uuid_of(const Track& track) {
    uuid_of(*track.group);
    const uint64_t uuid = (uint64_t{track.group->pid} << 32 | track.tid) << 2 | 2;
    describe(track.rendering, uuid, [&](pbf_writer& out) {
      add_rank(out, track.sort_index);
      pbf_writer thread(out, descriptor::kThread);
      thread.add_uint32(descriptor::kPid, track.group->pid);
      thread.add_uint32(descriptor::kTid, track.tid);
      thread.add_string(descriptor::kThreadName, valid_utf8(track.name));
    });
    return uuid;
  }

  uint64_t uuid_of(const CounterTrack& track) {
    const uint64_t parent = uuid_of(*track.group);
    const uint64_t uuid = (uint64_t{track.group->pid} << 32 | track.id) << 2 | 3;
    describe(track.rendering, uuid, [&](pbf_writer& out) {
      out.add_uint64(descriptor::kParentUuid, parent);
      const std::string unit = valid_utf8(track.unit);
      // As Perfetto names a JSON counter.
      out.add_string(descriptor::kName, valid_utf8(track.name) + " " + unit);
      pbf_writer counter(out, descriptor::kCounter);
      counter.add_string(descriptor::kUnitName, unit);
    });
    return uuid;
  }

  PacketStream packets_;
  const uint64_t owner_ = new_rendering_owner();
  const SliceType flow_type_{"ac2g", "ac2g", {}, {}};
  const SliceType backward_type_{"fwdbwd", "fwdbwd", {}, {}};
  std::string event_;
  std::array<uint64_t, kKeyNames.size()> key_ids_{};
  uint64_t keys_generation_ = 0;
  uint64_t last_legacy_id_ = uint64_t{1} << 62;
};

}  // namespace

std::unique_ptr<TraceWriter> make_writer(ByteStream& stream, const TraceHeader& header) {
  return std::make_unique<PerfettoWriter>(stream, header);
}

}  // namespace gputape::perfetto
