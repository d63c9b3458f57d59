#include "tools/analysis/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/units.hpp"

namespace gputape {

void Occasions::grow(Nanoseconds more, Nanoseconds own_cost, const Place& place) {
  cost += more;
  if (own_cost <= worst_cost) return;
  worst_cost = own_cost;
  worst = place;
}

std::string launcher_text(const Operator* op, const Site* site, const std::string& otherwise) {
  std::string text = op == nullptr              ? otherwise
                     : op->name == "aten::item" ? ".item() (aten::item)"
                                                : op->name;
  return site == nullptr || site->line.empty() ? text : text + " at " + site->line;
}

std::string launcher_text(const WorkEvent& work) {
  const Launcher* launcher = work.launcher;
  return launcher == nullptr
             ? work.name
             : launcher_text(launcher->outermost_op.get(), launcher->site.get(), work.name);
}

std::string share_text(Nanoseconds part, Nanoseconds whole) {
  return whole == 0 ? "-"
                    : fmt::format("{:.1f}%",
                                  100.0 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string place_text(const Place& place) {
  const std::string time = "at " + duration_text(place.times.start);
  return place.step == kNoStep ? time : fmt::format("in step {}, {}", place.step, time);
}

std::string options_for(const Place& place) {
  if (place.step != kNoStep) return fmt::format("--steps {}:{}", place.step, place.step + 1);
  constexpr Nanoseconds kMargin = 10 * kMillisecond;
  return fmt::format(
      "--time {}ms:{}ms", std::max<Nanoseconds>(0, place.times.start - kMargin) / kMillisecond,
      (std::min(place.times.end, place.times.start + kSecond) + kMargin) / kMillisecond);
}

}  // namespace gputape
