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

void TableColumns::code_times() {
  if (coded_ == 0) history_.reset();
  std::array<uint32_t, kRowsInBatch> gaps;         // NOLINT(*-member-init): filled as far as read.
  std::array<uint32_t, kRowsInBatch> durations;    // NOLINT(*-member-init)
  std::array<LowBits, 2 * kRowsInBatch> low_bits;  // NOLINT(*-member-init)
  const auto change = [](int16_t& last, int16_t magnitude) {
    return static_cast<uint32_t>(to_stored(magnitude - std::exchange(last, magnitude)));
  };
  for (size_t row = 0; row < batched_; ++row) {
    const auto [start, end] = times_[row];
    Lane& lane = lanes_[lane_of_entry_[entries_[row]]];
    MagnitudeHistory::Magnitudes& last = history_.next(lane, entries_[row]);
    const SplitValue gap = split_value(start - static_cast<Nanoseconds>(lane.end));
    const SplitValue duration = split_value(end - start);
    lane.end = end;
    gaps[row] = change(last.gap, gap.magnitude);
    durations[row] = change(last.duration, duration.magnitude);
    low_bits[2 * row] = gap.low_bits;
    low_bits[2 * row + 1] = duration.low_bits;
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
