#include "writers/chrome/chrome_writer.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "writers/chrome/json_cursor.hpp"
#include "writers/chrome/json_text.hpp"

namespace gputape::chrome {
namespace {

// More than any event needs besides its rendered type.
constexpr size_t kEventRoom = 1024;

// `"key":`, padded so that copying it takes no branch.
struct KeyText {
  std::array<char, 48> bytes{};
  size_t size = 0;
};

constexpr auto kKeyTexts = [] {
  std::array<KeyText, kKeyNames.size()> texts;
  for (size_t key = 0; key < texts.size(); ++key) {
    for (const std::string_view part : {std::string_view("\""), kKeyNames[key], {"\":"}}) {
      for (const char letter : part) texts[key].bytes[texts[key].size++] = letter;
    }
  }
  return texts;
}();

class ChromeWriter final : public TraceWriter {
 public:
  ChromeWriter(ByteStream& stream, const TraceHeader& header) : stream_(stream) {
    Members keys = {{"schemaVersion", 1}};
    keys.insert(keys.end(), header.metadata.begin(), header.metadata.end());
    keys.push_back({"displayTimeUnit", "ms"});
    keys.push_back({"baseTimeNanoseconds", header.base_time});
    // HolisticTraceAnalysis finds the rank by a pattern that needs the blank after the colon.
    std::string text = "{";
    append_members(text, keys, Spacing::AfterPunctuation);
    stream_.write(text + ",\n\"traceEvents\": [");
  }

  void slice(const Slice& slice) override {
    write_event(slice, false);
    if (slice.arrow == nullptr) return;
    // A start is written with its first end, so that none is left without one.
    const ArrowSource& from = *slice.arrow->from;
    if (slice.arrow->is_first) write_flow(true, from, *from.track, from.start);
    write_flow(false, from, *slice.track, slice.arrow->lands);
  }
  void instant(const Slice& slice) override { write_event(slice, true); }
  void open(const Slice& /*slice*/) override {}
  void close(const Slice& slice) override { write_event(slice, false); }

  void sample(const CounterTrack& track, Nanoseconds time, double value) override {
    const std::string_view head = rendered(track);
    JsonCursor out{stream_.reserve(head.size() + kEventRoom)};
    out.brief(head);
    constexpr double kExactUpTo = 1e15;
    if (std::abs(value) < kExactUpTo && value == static_cast<double>(static_cast<int64_t>(value))) {
      out << static_cast<int64_t>(value);
    } else {
      out.real(value);
    }
    (out << R"(},"ts":)").time(time) << "}";
    stream_.commit(out.at);
  }

  void finish() override { stream_.write("\n]}\n"); }

 private:
  void write_event(const Slice& slice, bool is_instant) {
    const std::string_view place = rendered(*slice.track);
    const std::string_view type = rendered(*slice.type);
    size_t size = type.size() + kEventRoom;
    for (const Details* details : slice.all_details()) size += rendered(*details).size();
    JsonCursor out{stream_.reserve(size)};
    out << ",\n";
    is_instant ? out << R"({"ph":"i","s":"t",)" : out << R"({"ph":"X",)";
    out << type;
    bool needs_comma = !slice.type->args.empty();
    for (const Details* details : slice.all_details()) {
      if (std::exchange(needs_comma, true)) out << ",";
      out << details->rendering.bytes;
    }
    for (const auto& [key, integer] : slice.args) {
      if (std::exchange(needs_comma, true)) out << ",";
      const KeyText& text = kKeyTexts[static_cast<size_t>(key)];
      std::memcpy(out.at, text.bytes.data(), text.bytes.size());
      out.at += text.size;
      key == Key::Bandwidth ? out.real(slice.args.bandwidth) : out << integer;
    }
    (out << "}").brief(place).time(slice.start);
    if (!is_instant) (out << R"(,"dur":)").time(slice.end - slice.start);
    stream_.commit((out << "}").at);
  }

  void write_flow(bool is_start, const ArrowSource& from, const Track& track, Nanoseconds time) {
    const std::string_view place = rendered(track);
    JsonCursor out{stream_.reserve(kEventRoom)};
    out << ",\n";
    is_start ? out << R"({"ph":"s")" : out << R"({"ph":"f","bp":"e")";
    from.is_operator ? out << R"(,"cat":"fwdbwd","name":"fwdbwd","id":)"
                     : out << R"(,"cat":"ac2g","name":"ac2g","id":)";
    (out << from.id).brief(place);
    stream_.commit((out.time(time) << "}").at);
  }

  // Every other event needs a track, so metadata comes first, as HolisticTraceAnalysis requires.
  void write_metadata(const char* name, uint32_t pid, uint32_t tid, Member arg) {
    std::string text = std::exchange(has_events_, true) ? ",\n" : "\n";
    append_value(text, Members{{"ph", "M"},
                               {"name", name},
                               {"pid", pid},
                               {"tid", tid},
                               {"ts", 0},
                               {"args", Members{std::move(arg)}}});
    stream_.write(text);
  }

  bool claim(Rendering& rendering) const {
    return std::exchange(rendering.owner, owner_) != owner_;
  }

  std::string_view rendered(const auto& part) {
    if (claim(part.rendering)) [[unlikely]] {
      render(part);
    }
    return part.rendering.bytes;
  }

  void declare(const TrackGroup& group) {
    if (!claim(group.rendering)) return;
    write_metadata("process_name", group.pid, 0, {"name", group.name});
    write_metadata("process_labels", group.pid, 0, {"labels", group.label});
    write_metadata("process_sort_index", group.pid, 0, {"sort_index", group.sort_index});
  }

  // Up to where the time goes.
  [[gnu::noinline]] void render(const Track& track) {
    declare(*track.group);
    write_metadata("thread_name", track.group->pid, track.tid, {"name", track.name});
    write_metadata("thread_sort_index", track.group->pid, track.tid,
                   {"sort_index", track.sort_index});
    track.rendering.bytes = fmt::format(R"(,"pid":{},"tid":{},"ts":)", track.group->pid, track.tid);
  }

  // Up to where the value goes.
  [[gnu::noinline]] void render(const CounterTrack& track) {
    declare(*track.group);
    std::string& text = track.rendering.bytes = ",\n{";
    append_members(text, {{"ph", "C"}, {"name", track.name}, {"pid", track.group->pid}});
    text += R"(,"args":{)";
    append_string(text, track.unit);
    text += ':';
  }

  // With its args left open.
  [[gnu::noinline]] void render(const SliceType& type) {
    std::string& text = type.rendering.bytes = R"("cat":)";
    append_string(text, type.category);
    text += R"(,"name":)";
    append_string(text, type.name);
    text += R"(,"args":{)";
    append_members(text, type.args);
  }

  [[gnu::noinline]] void render(const Details& details) {
    details.rendering.bytes.clear();
    append_members(details.rendering.bytes, details.args);
  }

  ByteStream& stream_;
  const uint64_t owner_ = new_rendering_owner();
  bool has_events_ = false;
};

}  // namespace

std::unique_ptr<TraceWriter> make_writer(ByteStream& stream, const TraceHeader& header) {
  return std::make_unique<ChromeWriter>(stream, header);
}

}  // namespace gputape::chrome
