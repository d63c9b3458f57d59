#include "collectors/torch/op_encoder.hpp"

#include <cstring>
#include <utility>

#include "collectors/core/thread_queues.hpp"
#include "collectors/torch/op.hpp"

namespace gputape::torch {
namespace {

constexpr size_t kMostOpenRanges = 1024;

}  // namespace

void OpEncoder::encode(std::span<const std::byte> events, RecordSink& sink) {
  while (!events.empty()) {
    OpEvent event;
    std::memcpy(static_cast<void*>(&event), events.data(), sizeof event);
    const auto* name = reinterpret_cast<const char*>(events.data() + sizeof event);
    handle(event, {name, event.name_size}, {name + event.name_size, event.args_size}, sink);
    events = events.subspan(sizeof event + padded(event.name_size + event.args_size));
  }
}

inline void OpEncoder::handle(const OpEvent& event, std::string_view name, std::string_view args,
                              RecordSink& sink) {
  if (event.times.end == 0) {
    if (ended_early_.erase(event.id) != 0) return;
    // The oldest is only no longer listed: its end still brings the whole range.
    if (open_.size() == kMostOpenRanges) open_.erase(open_.begin());
    open_.emplace(event.id, Opened{event, std::string(name)});
    opened_since_listed_ = true;
    return;
  }
  if (event.id != 0 && open_.erase(event.id) == 0) {
    if (ended_early_.size() == kMostOpenRanges) ended_early_.erase(ended_early_.begin());
    ended_early_.insert(event.id);
  }
  if (event.times.start > links_.collected_until) return;
  Range record = to_record(event, name);
  if (!args.empty()) record.args = event.is_collective ? args : json_of(args);
  sink.add(record);
}

inline Range OpEncoder::to_record(const OpEvent& event, std::string_view name) {
  Range record;
  static_cast<Timed&>(record) = event.times;
  record.name = name;
  record.category = event.is_annotation ? Text(kAnnotationCategory, &annotation_memo_)
                                        : Text(kOperatorCategory, &operator_memo_);
  record.kind = event.kind;
  record.thread = event.thread;
  record.origin = {event.python, event.module};
  record.sequence = event.sequence;
  record.autograd_thread = event.autograd_thread;
  record.is_backward = event.is_backward;
  record.calling_thread = event.calling_thread;
  return record;
}

const std::string& OpEncoder::json_of(std::string_view inputs) {
  constexpr size_t kMostJsonBytes = 1'000'000;
  constexpr size_t kBytesPerEntry = 128;
  if (json_bytes_ > kMostJsonBytes) {
    json_of_inputs_.clear();
    json_bytes_ = 0;
  }
  const auto [entry, is_new] = json_of_inputs_.try_emplace(key_ = inputs, "{");
  std::string& json = entry->second;
  if (is_new) {
    append_inputs_json(inputs, json);
    json += '}';
    json_bytes_ += kBytesPerEntry + json.size();
  }
  return json;
}

void OpEncoder::list_open_ranges(segment::BlockEncoder& encoder, Nanoseconds now) {
  if (!std::exchange(opened_since_listed_, false) && encoder.empty()) return;
  for (const auto& [id, range] : open_) {
    if (range.event.times.start > links_.collected_until) continue;
    OpenRange record{to_record(range.event, range.name)};
    record.end = now;
    record.unfinished = true;
    encoder.add(record);
  }
}

}  // namespace gputape::torch
