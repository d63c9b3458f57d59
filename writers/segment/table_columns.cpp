#include "writers/segment/table_columns.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace gputape::segment {

void TableColumns::make_room() {
  code_batch();
  values_.resize(std::max<size_t>(value_columns_.size(), 1) * kRowsInBatch);
  times_.resize(kRowsInBatch);
  entries_.resize(kRowsInBatch);
}

void TableColumns::add_lane(uint64_t lane_key) {
  const uint32_t lane = lane_numbers_.number_of(
      lane_key, [&](uint32_t other) { return lane_keys_[other] == lane_key; });
  if (lane == lane_keys_.size()) {
    lane_keys_.push_back(lane_key);
    lanes_.emplace_back();
  }
  lane_of_entry_.push_back(lane);
  columns_[kLaneColumn].number(lane);
}

// Neighbouring rows often share a slot of the history, so the processor makes each load of one wait
// for the stores before it. In a loop of their own, those wait for nothing else.
void TableColumns::code_times() {
  using Magnitudes = MagnitudeHistory::Magnitudes;
  if (coded_ == 0) history_.reset();
  // NOLINTBEGIN(*-member-init): they are filled as far as they are read.
  std::array<Magnitudes*, kRowsInBatch> slots;
  std::array<uint32_t, kRowsInBatch> gaps;
  std::array<uint32_t, kRowsInBatch> durations;
  std::array<LowBits, 2 * kRowsInBatch> low_bits;
  // NOLINTEND(*-member-init)
  std::array<Magnitudes, kRowsInBatch> own;
  std::array<Magnitudes, kRowsInBatch> last;
  for (size_t row = 0; row < batched_; ++row) {
    const auto [start, end] = times_[row];
    Lane& lane = lanes_[lane_of_entry_[entries_[row]]];
    slots[row] = &history_.next(lane, entries_[row]);
    const SplitValue gap = split_value(start - static_cast<Nanoseconds>(lane.end));
    const SplitValue duration = split_value(end - start);
    lane.end = end;
    own[row] = {gap.magnitude, duration.magnitude};
    low_bits[2 * row] = gap.low_bits;
    low_bits[2 * row + 1] = duration.low_bits;
  }
  for (size_t row = 0; row < batched_; ++row) last[row] = std::exchange(*slots[row], own[row]);
  for (size_t row = 0; row < kRowsInBatch; ++row) {
    gaps[row] = static_cast<uint32_t>(to_stored(own[row].gap - last[row].gap));
    durations[row] = static_cast<uint32_t>(to_stored(own[row].duration - last[row].duration));
  }
  columns_[kGapMagnitudeColumn].numbers(std::span(gaps).first(batched_));
  columns_[kDurationMagnitudeColumn].numbers(std::span(durations).first(batched_));
  low_bits_.append(std::span(low_bits).first(2 * batched_));
}

void TableColumns::code_batch() {
  if (batched_ == 0) return;
  columns_[kEntryColumn].numbers(std::span(entries_).first(batched_));
  for (size_t place = 0; place < value_columns_.size(); ++place)
    columns_[value_columns_[place]].numbers(
        std::span(values_).subspan(place * kRowsInBatch, batched_));
  if (is_timed_) code_times();
  coded_ += std::exchange(batched_, 0);
}

void TableColumns::clear() {
  batched_ = coded_ = 0;
  for (ByteWriter& column : columns_) column.clear();
  low_bits_.clear();
  lane_numbers_.clear();
  lane_keys_.clear();
  lane_of_entry_.clear();
  lanes_.clear();
}

}  // namespace gputape::segment
