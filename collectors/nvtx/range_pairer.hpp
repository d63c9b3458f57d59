#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "collectors/core/source.hpp"
#include "collectors/nvtx/kept_strings.hpp"

namespace gputape::nvtx {

enum class Action : uint8_t { Push, Pop, Mark, Start, End };

// In a queue, the name's bytes follow, and then the args.
struct Event {
  Nanoseconds time;
  Domain domain;
  uint64_t key;  // A depth or a range id. By depth, a dropped event cannot shift later pairs.
  uint32_t name_size;
  uint16_t args_size;
  Action action;
  bool wide;
};

// Pairs the starts and ends of queued ranges, on the encoding thread.
class alignas(64) RangePairer {
 public:
  struct Opened {
    Nanoseconds start;
    Domain domain;
    uint64_t key;
    uint32_t thread;
    std::string name;
    std::string args;
  };

  using Stacks = std::map<Domain, std::deque<Opened>>;  // Of one thread.

  // Unless it `records`, it gives no records. The budget is for the ranges that are open.
  RangePairer(SourceHost& host, const SourceLinks& links, bool records, size_t memory_budget);

  void handle(Stacks& stacks, uint32_t thread, const Event& event, std::string_view name,
              std::string_view args, RecordSink& sink);
  // For a thread that has ended.
  void close_all(Stacks& stacks, Nanoseconds now, RecordSink& sink);
  // After each pass over the queues, which is complete if it emptied them. True while an end waits
  // for its start.
  bool end_pass(bool is_complete);

  // Whether the block should list the open ranges. If so, it lists those that belong to no thread.
  bool begin_listing(segment::BlockEncoder& encoder, Nanoseconds now);
  void list(const Stacks& stacks, segment::BlockEncoder& encoder);

 private:
  struct EarlyEnd {
    Nanoseconds time;
    uint32_t thread;
    uint64_t pass;
  };

  void handle_push_or_pop(Stacks& stacks, uint32_t thread, const Event& event,
                          std::string_view name, std::string_view args, RecordSink& sink);
  void handle_start(Opened range, RecordSink& sink);
  void handle_end(uint64_t id, Nanoseconds time, uint32_t thread, RecordSink& sink);
  [[nodiscard]] bool too_many_open() const;
  void note_opened(const Opened& range);
  void close(const Opened& range, Nanoseconds end, RangeKind kind, bool unfinished,
             RecordSink& sink);
  [[nodiscard]] bool is_wanted(const Opened& range) const {
    return records_ && range.start <= links_.collected_until;
  }
  Range to_record(const Opened& range, Nanoseconds end, RangeKind kind, bool unfinished);
  void list(const Opened& range, RangeKind kind, segment::BlockEncoder& encoder);

  SourceHost& host_;
  const SourceLinks& links_;
  const bool records_;
  std::map<uint64_t, Opened> started_;
  // An end can be drained before its start, which is in another thread's queue.
  std::unordered_map<uint64_t, EarlyEnd> early_ends_;
  uint64_t complete_passes_ = 0;
  size_t open_count_ = 0;
  size_t open_name_bytes_ = 0;
  const size_t max_open_count_;
  const size_t max_open_name_bytes_;
  bool opened_since_listed_ = false;
  Nanoseconds listed_at_ = 0;
  TextMemo category_memo_;
};

}  // namespace gputape::nvtx
