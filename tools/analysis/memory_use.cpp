#include "tools/analysis/memory_use.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "common/units.hpp"
#include "tools/io/human_text.hpp"
#include "tools/recording/stored_args.hpp"

namespace gputape {
namespace {

constexpr uint32_t kMostDevices = 64;

void merge(MemoryUse::Reading& reading, const MemoryUse::Reading& next) {
  reading.allocated = std::min(reading.allocated, next.allocated);
  reading.reserved = std::max(reading.reserved, next.reserved);
  reading.peak = std::max(reading.peak, next.peak);
}

}  // namespace

MemoryUse::Device& MemoryUse::device_at(uint32_t index, Nanoseconds time) {
  if (time > current_.times.end && (current_.step != kNoStep || !has_steps_)) {
    take_reading();
    current_ = {{time, time + kSecond}};
  }
  return devices_[index % kMostDevices];
}

void MemoryUse::add_counter(const CounterEvent& sample) {
  const bool is_peak = sample.name == kPeakCounter;
  if (!is_peak && sample.name != kAllocatedCounter && sample.name != kReservedCounter) return;
  if (!(sample.value >= 0 && sample.value < 1e15)) return;
  Device& device = device_at(sample.device, sample.time);
  const auto bytes = static_cast<uint64_t>(sample.value);
  if (is_peak) {
    device.peak_since_reading = std::max(device.peak_since_reading, bytes);
  } else {
    (sample.name == kAllocatedCounter ? device.allocated : device.reserved) = bytes;
  }
}

void MemoryUse::add_mark(const RangeEvent& mark) {
  const bool is_failure = mark.record.name.view == kOutOfMemoryName;
  if (!is_failure && mark.record.name.view != "[memory]") return;
  Members args;
  add_stored_args(mark.record.args.view, args);
  if (count_at(args, "Device Type").value_or(0) == 0) return;  // The CPU.
  const uint64_t index = count_at(args, "Device Id").value_or(0);
  Device& device = device_at(static_cast<uint32_t>(index), mark.times.start);
  device.allocated = count_at(args, "Total Allocated").value_or(0);
  device.reserved = count_at(args, "Total Reserved").value_or(0);
  device.peak_since_reading = std::max(device.peak_since_reading, device.allocated);
  if (!is_failure) return;
  ++failures_;
  last_failure_place_ = {mark.times, mark.step};
  last_failure_ = fmt::format("{} could not be had on GPU {}, with {} allocated and {} reserved",
                              size_text(count_at(args, "Bytes").value_or(0)), index,
                              size_text(device.allocated), size_text(device.reserved));
}

void MemoryUse::begin_step(const Step& step) {
  if (current_.step != kNoStep) take_reading();
  if (!std::exchange(has_steps_, true)) {
    readings.clear();
    stride_ = 1;
  }
  current_ = {step.times, step.number};
}

void MemoryUse::finish() {
  if (current_.step != kNoStep || !has_steps_) take_reading();
}

void MemoryUse::take_reading() {
  if (devices_.empty()) return;
  Reading reading{current_};
  for (auto& [index, device] : devices_) {
    // The recorder leaves out a brief step in which nothing was allocated or freed.
    reading.allocated += device.allocated;
    reading.reserved += device.reserved;
    reading.peak += std::max(device.allocated, std::exchange(device.peak_since_reading, 0));
  }
  most.allocated = std::max(most.allocated, reading.allocated);
  most.reserved = std::max(most.reserved, reading.reserved);
  most.peak = std::max(most.peak, reading.peak);
  if (!readings.empty() && in_last_reading_++ < stride_) return merge(readings.back(), reading);
  if (readings.size() >= most_readings_) {
    for (size_t at = 0; at + 1 < readings.size(); at += 2)
      merge(readings[at / 2] = readings[at], readings[at + 1]);
    readings.resize(readings.size() / 2);
    stride_ *= 2;
  }
  readings.push_back(reading);
  in_last_reading_ = 1;
}

// The least that is allocated must rise from each fifth of the run to the next. The first steps
// make the optimizer's state, and batches of different sizes do not raise the least.
void MemoryUse::diagnose_growth(std::vector<Finding>& found) const {
  constexpr size_t kWarmUp = 2;
  constexpr size_t kParts = 5;
  constexpr uint64_t kLeastGrowth = 1'000'000;
  constexpr uint64_t kAlwaysLarge = 256'000'000;
  if (!has_steps_ || readings.size() < kWarmUp + 2 * kParts) return;
  const std::span<const Reading> steady = std::span(readings).subspan(kWarmUp);
  std::vector<const Reading*> least;
  for (size_t part = 0; part < kParts; ++part) {
    const size_t first = steady.size() * part / kParts;
    least.push_back(&*std::ranges::min_element(
        steady.subspan(first, steady.size() * (part + 1) / kParts - first), {},
        &Reading::allocated));
  }
  const Reading& first = *least.front();
  const Reading& last = *least.back();
  if (last.allocated <= first.allocated || last.place.step <= first.place.step) return;
  const uint64_t growth = last.allocated - first.allocated;
  for (size_t part = 1; part < kParts; ++part) {
    if (least[part]->allocated < least[part - 1]->allocated + growth / (4 * kParts)) return;
  }
  if (growth < std::clamp(first.allocated / 50, kLeastGrowth, kAlwaysLarge)) return;
  found.push_back(
      {"memory_growth",
       fmt::format("Memory growth: {} more stays allocated after each step, from {} after step {} "
                   "to {} after step {}.",
                   size_text(growth / (last.place.step - first.place.step)),
                   size_text(first.allocated), first.place.step, size_text(last.allocated),
                   last.place.step),
       "Look for tensors that are kept across steps, such as losses without .item() or .detach().",
       0, last.place});
}

void MemoryUse::diagnose(std::vector<Finding>& found) const {
  diagnose_growth(found);
  if (failures_ == 0) return;
  found.push_back(
      {"out_of_memory",
       fmt::format(
           "Out of memory{}: {}.",
           failures_ == 1 ? "" : fmt::format(", {}; the last time", counted(failures_, "time")),
           last_failure_),
       "Use smaller batches or activation checkpointing. If far more is reserved than allocated, "
       "try expandable_segments:True.",
       0, last_failure_place_});
}

}  // namespace gputape
