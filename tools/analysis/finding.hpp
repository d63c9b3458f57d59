#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/model/events.hpp"
#include "tools/model/launcher.hpp"

namespace gputape {

// Where in a recording to look.
struct Place {
  Timed times;
  int64_t step = kNoStep;
};

// The occasions on which something cost time.
struct Occasions {
  void add(Nanoseconds more, const Place& place) {
    ++count;
    grow(more, more, place);
  }
  // For the latest, which has now cost `own_cost` in all.
  void grow(Nanoseconds more, Nanoseconds own_cost, const Place& place);

  uint64_t count = 0;
  Nanoseconds cost = 0;
  Nanoseconds worst_cost = -1;
  Place worst;
};

// One of the findings with which `summary` ends.
struct Finding {
  std::string kind;  // For scripts.
  std::string text;
  std::string advice;
  Nanoseconds cost = 0;
  Place worst;
  size_t process = 0;
  std::string subject{};                 // Tells those of one kind and process apart.
  std::vector<std::string> details{};    // Lines of evidence.
  std::optional<double> most_speedup{};  // If it were gone, where a replay can tell.
  std::string cause{};  // For scripts: of a slow rank, or of throttling. Empty if it is unknown.
};

// "aten::to at train.py:12", with as much of that as is known.
std::string launcher_text(const Operator* op, const Site* site, const std::string& otherwise);
std::string launcher_text(const WorkEvent& work);
// "12.3%", or "-" of nothing.
std::string share_text(Nanoseconds part, Nanoseconds whole);
// "in step 12, at 3.20 s".
std::string place_text(const Place& place);
// The options of `convert` that give the trace around it.
std::string options_for(const Place& place);

}  // namespace gputape
