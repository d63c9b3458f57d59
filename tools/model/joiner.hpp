#pragma once

#include <deque>
#include "tools/model/gpu_join.hpp"
#include "tools/model/host_join.hpp"

namespace gputape {

// Reads one process's records in order of time, and gives the sink their joined events. Its caller
// sets the pace.
class Joiner {
 public:
  // Joiners on one thread may share a symbolizer.
  Joiner(const ProcessRecording& process, Nanoseconds base_time, Selection selection,
         EventSink& sink, ReadStats& stats, Symbolizer& symbolizer);
  Joiner(const Joiner&) = delete;
  Joiner& operator=(const Joiner&) = delete;
  ~Joiner() = default;

  // Takes about one record. False once the sink has had all, and then it must not be called again.
  bool advance();

  [[nodiscard]] const RecordStream& records() const { return stream_; }

 private:
  // A record whose call has not come yet, or one that has to wait its turn behind such.
  struct Waiting {
    std::shared_ptr<LoadedBlock> block;
    Item item;
    uint32_t correlation;
    bool was_sought = false;  // In vain, and no call with its ID has come since.
  };

  void take(const std::shared_ptr<LoadedBlock>& block, const Item& item);
  void take_call(LoadedBlock& block, const Item& item);
  void take_unjoined(const LoadedBlock& block, const Item& item);
  template <class Record>
  void take_gpu_record(const std::shared_ptr<LoadedBlock>& block, const Item& item,
                       std::deque<Waiting>& queue);
  bool follow_backlog(uint32_t correlation, const Item& item);
  bool release_first(std::deque<Waiting>& queue);
  void give_holes_up_to(Nanoseconds time);
  void give_errors_up_to(Nanoseconds time);
  void give_gap(const GapEvent& gap);

  JoinContext context_;
  const bool has_calls_;
  RecordStream stream_;
  HostJoin host_;
  GpuJoin gpu_;
  std::optional<int64_t> first_chosen_;  // The unwrapped correlation ID of that call.
  std::deque<Waiting> waiting_work_;
  std::deque<Waiting> waiting_syncs_;
  std::vector<Hole> holes_to_come_;  // The earliest is last.
  size_t holes_seen_ = 0;
  size_t errors_given_ = 0;
};

}  // namespace gputape
