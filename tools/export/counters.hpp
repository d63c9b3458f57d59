#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "tools/export/canvas.hpp"
#include "tools/model/events.hpp"

namespace gputape {

// A value over time. Of several changes at one moment, only the last is written.
class Counter {
 public:
  Counter(Canvas& canvas, CounterTrack track) : canvas_(canvas), track_(std::move(track)) {}

  // A time before the last one counts as that one.
  void set(Nanoseconds time, double value) {
    const Span range = canvas_.time_range();
    if (time >= range.end) return;
    time = std::max({time, time_, range.start});
    if (time != time_) flush();
    time_ = time;
    value_ = value;
    is_pending_ = true;
  }

  void flush() {
    if (std::exchange(is_pending_, false)) canvas_.writer().sample(track_, time_, value_);
  }

 private:
  Canvas& canvas_;
  CounterTrack track_;
  Nanoseconds time_ = 0;
  double value_ = 0;
  bool is_pending_ = false;
};

// The counters that one group of tracks has samples of.
class NamedCounters {
 public:
  void set(const CounterEvent& sample, Canvas& canvas, TrackSet& tracks) {
    auto counter = counters_.find(sample.name);
    if (counter == counters_.end()) {
      const std::string name(sample.name);
      counter = counters_.try_emplace(name, canvas, tracks.add_counter(name, sample.unit)).first;
    }
    counter->second.set(sample.time, sample.value);
  }

  void flush() {
    for (auto& [name, counter] : counters_) counter.flush();
  }

 private:
  std::map<std::string, Counter, std::less<>> counters_;
};

}  // namespace gputape
