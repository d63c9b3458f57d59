#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>

#include "collectors/core/source.hpp"

namespace gputape::torch {

// In a queue, the name and the args follow.
struct OpEvent {
  Timed times;  // The end is 0 for a range that has only begun.
  uint64_t id = 0;
  uint64_t sequence = 0;
  uint64_t autograd_thread = 0;
  FrameId python = 0;
  FrameId module = 0;
  uint32_t thread = 0;
  uint32_t calling_thread = 0;
  uint32_t name_size = 0;
  uint32_t args_size = 0;
  bool is_annotation = false;
  bool is_backward = false;
  bool is_collective = false;  // Then the args are JSON, and else copied inputs.
  RangeKind kind = RangeKind::Nested;
};

// Makes records of queued events, on the encoding thread.
class alignas(64) OpEncoder {
 public:
  explicit OpEncoder(const SourceLinks& links) : links_(links) {}

  void encode(std::span<const std::byte> events, RecordSink& sink);
  void list_open_ranges(segment::BlockEncoder& encoder, Nanoseconds now);

 private:
  struct Opened {
    OpEvent event;
    std::string name;
  };

  void handle(const OpEvent& event, std::string_view name, std::string_view args, RecordSink& sink);
  Range to_record(const OpEvent& event, std::string_view name);
  const std::string& json_of(std::string_view inputs);

  const SourceLinks& links_;
  std::map<uint64_t, Opened> open_;
  std::set<uint64_t> ended_early_;  // Their end was in a queue that was drained first.
  bool opened_since_listed_ = false;
  std::unordered_map<std::string, std::string> json_of_inputs_;
  size_t json_bytes_ = 0;
  std::string key_;
  TextMemo operator_memo_;
  TextMemo annotation_memo_;
};

}  // namespace gputape::torch
