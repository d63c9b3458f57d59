#include "tools/report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "tools/analysis/step_series.hpp"
#include "tools/io/human_text.hpp"
#include "tools/report/html.hpp"

namespace gputape::report {
namespace {

constexpr double kWidth = 1000;
constexpr double kLeft = 84;
constexpr double kRight = kWidth - 16;
constexpr size_t kMostLines = 8;

struct Scale {
  [[nodiscard]] double at(auto value) const {
    return from + (static_cast<double>(value) - least) / std::max(most - least, 1.0) * (to - from);
  }
  // Round numbers, about five.
  [[nodiscard]] std::vector<int64_t> ticks() const {
    const double rough = std::max((most - least) / 5, 1.0);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough > 5 * power   ? 10
                                 : rough > 2 * power ? 5
                                 : rough > power     ? 2
                                                     : 1);
    std::vector<int64_t> values;
    for (int index = 0; index < 8; ++index) {
      const double value = (std::ceil(least / step) + index) * step;
      if (value <= most) values.push_back(static_cast<int64_t>(value));
    }
    return values;
  }

  double least;
  double most;
  double from;
  double to;
};

std::string svg(double height, std::string_view title, const std::string& content) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", kWidth,
                     height, title, content);
}

std::string text(double x, double y, const char* anchor, std::string_view words) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(words, 40));
}

std::string grid(const Scale& y, const auto& words_for) {
  std::string content;
  for (const int64_t value : y.ticks()) {
    content += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, y.at(value), kRight);
    content += text(kLeft - 8, y.at(value) + 4, "end", words_for(value));
  }
  return content;
}

std::string short_name(const Profile& profile) {
  const Process& process = profile.process.info;
  return process.rank == kNoRank ? fmt::format("pid {}", process.pid) : profile.name();
}

std::string key(std::string_view style, std::string_view name) {
  return fmt::format(R"(<span><i class="{}"></i>{}</span>)", style, escaped(name));
}

}  // namespace

std::string step_chart(Profiles all) {
  constexpr double kBottom = 190;
  std::vector<const Profile*> profiles;
  std::ranges::copy_if(all, std::back_inserter(profiles),
                       [](const Profile* profile) { return !profile->series.points.empty(); });
  if (profiles.empty()) return {};
  profiles.resize(std::min(profiles.size(), kMostLines));
  Scale x{1e19, 0, kLeft + 8, kRight};
  Scale y{0, 0, kBottom, 10};
  for (const Profile* profile : profiles) {
    for (const StepSeries::Point& point : profile->series.points) {
      x.least = std::min(x.least, static_cast<double>(point.first));
      x.most = std::max(x.most, static_cast<double>(std::max(point.first, point.longest_step)));
      // The first step includes the start of the job, and would flatten all others.
      if (point.longest_step != 0 || profile->series.points.size() == 1)
        y.most = std::max(y.most, 1.1 * static_cast<double>(point.longest));
    }
  }
  std::string content = grid(y, duration_text);
  for (const int64_t step : x.ticks())
    content += text(x.at(step), kBottom + 20, "middle", number_text(step));
  std::string legend;
  for (size_t index = 0; index < profiles.size(); ++index) {
    std::string line;
    std::string dots;
    for (const StepSeries::Point& point : profiles[index]->series.points) {
      const auto height = [&](Nanoseconds time) { return std::max(y.to, y.at(time)); };
      line += fmt::format("{}{:.1f} {:.1f}", line.empty() ? "M" : "L",
                          x.at(point.count == 1 ? point.first : point.longest_step),
                          height(point.total / static_cast<Nanoseconds>(point.count)));
      dots += fmt::format(
          R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" data-step="{}"><title>{}, step {}: {}</title></circle>)",
          x.at(point.longest_step), height(point.longest), point.longest_step,
          short_name(*profiles[index]), point.longest_step, duration_text(point.longest));
    }
    content +=
        fmt::format(R"(<g class="c{}"><path class="line" d="{}"/>{}</g>)", index, line, dots);
    if (profiles.size() > 1) legend += key(fmt::format("c{}", index), short_name(*profiles[index]));
  }
  return svg(kBottom + 28, "Step time", content) + R"(<p class="legend">)" + legend + "</p>";
}

std::string cause_chart(const Profile& profile) {
  constexpr double kBottom = 150;
  std::span<const StepSeries::Point> points = profile.series.points;
  if (points.size() > 1 && points.front().first == 0) points = points.subspan(1);
  const auto mean = [](const StepSeries::Point& point, Nanoseconds time) {
    return time / static_cast<Nanoseconds>(point.count);
  };
  Scale y{0, 0, kBottom, 10};
  for (const StepSeries::Point& point : points)
    y.most = std::max(y.most, static_cast<double>(
                                  mean(point, std::reduce(point.idle.begin(), point.idle.end()))));
  if (y.most == 0) return {};
  const Scale x{0, static_cast<double>(points.size()), kLeft + 8, kRight};
  std::string content = grid(y, duration_text);
  std::set<size_t> shown;
  for (size_t place = 0; place < points.size(); ++place) {
    const StepSeries::Point& point = points[place];
    Nanoseconds below = 0;
    for (size_t cause = 0; cause < kIdleCauses; ++cause) {
      const Nanoseconds time = mean(point, point.idle[cause]);
      const double height = y.at(below) - y.at(below + time);
      below += time;
      if (height < 0.5) continue;
      shown.insert(cause);
      content += fmt::format(
          R"(<rect class="k{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>step {}: {} {}</title></rect>)",
          cause, x.at(place), y.at(below), 0.85 * (x.at(1) - x.at(0)), height, point.first,
          duration_text(time), wording_of(static_cast<Cause>(cause)).text);
    }
    if (place % (points.size() / 10 + 1) == 0)
      content += text((x.at(place) + x.at(place + 1)) / 2, kBottom + 18, "middle",
                      number_text(point.first));
  }
  std::string legend;
  for (const size_t cause : shown)
    legend += key(fmt::format("k{}", cause), wording_of(static_cast<Cause>(cause)).text);
  return svg(kBottom + 26, "Idle time in each step", content) + R"(<p class="legend">)" + legend +
         "</p>";
}

std::string memory_chart(const Profile& profile) {
  using Reading = MemoryUse::Reading;
  constexpr double kBottom = 130;
  const std::vector<Reading>& readings = profile.memory.readings;
  if (readings.size() < 2) return {};
  const Scale x{static_cast<double>(readings.front().place.times.end),
                static_cast<double>(readings.back().place.times.end), kLeft + 8, kRight};
  const Scale y{
      0,
      1.1 * static_cast<double>(std::max(profile.memory.most.reserved, profile.memory.most.peak)),
      kBottom, 10};
  std::string content = grid(y, size_text);
  std::string legend;
  const std::array<std::pair<const char*, uint64_t Reading::*>, 3> lines = {
      {{"allocated after the step", &Reading::allocated},
       {"peak", &Reading::peak},
       {"reserved", &Reading::reserved}}};
  for (size_t index = 0; index < lines.size(); ++index) {
    std::string path;
    for (const Reading& reading : readings)
      path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? "M" : "L",
                          x.at(reading.place.times.end), y.at(reading.*lines[index].second));
    content += fmt::format(R"(<path class="line c{}" d="{}"/>)", index, path);
    legend += key(fmt::format("c{}", index), lines[index].first);
  }
  for (const int64_t time : x.ticks())
    content += text(x.at(time), kBottom + 18, x.at(time) > kRight - 20 ? "end" : "middle",
                    duration_text(time));
  return svg(kBottom + 26, "GPU memory", content) + R"(<p class="legend">)" + legend + "</p>";
}

std::string breakdown_chart(Profiles profiles) {
  constexpr double kRow = 26;
  constexpr std::array<const char*, 6> kParts = {"compute",
                                                 "exposed communication",
                                                 "exposed copies",
                                                 "idle: waiting for the host",
                                                 "idle: work was queued",
                                                 "idle: unknown"};
  std::string content;
  double top = 0;
  for (const Profile* profile : profiles) {
    const GpuTime& gpu = profile->gpus.pooled;
    const Nanoseconds elapsed = profile->time.elapsed;
    Nanoseconds queued = 0;
    Nanoseconds unknown = 0;
    for (const auto& [account, time] : largest_first(profile->time.idle, profile->accounts)) {
      if (account.cause == Cause::Queued) queued += time;
      if (account.cause == Cause::Unknown) unknown += time;
    }
    const std::array<Nanoseconds, 6> times = {gpu.compute.total,
                                              gpu.exposed_communication(),
                                              gpu.exposed_copies(),
                                              elapsed - gpu.busy.total - queued - unknown,
                                              queued,
                                              unknown};
    const Scale x{0, static_cast<double>(elapsed), kLeft, kRight};
    content += text(kLeft - 8, top + 15, "end", short_name(*profile));
    Nanoseconds before = 0;
    for (size_t part = 0; part < times.size(); before += times[part++]) {
      const double width = x.at(before + times[part]) - x.at(before);
      const std::string share = share_text(times[part], elapsed);
      content += fmt::format(
          R"(<rect class="p{}" x="{:.1f}" y="{}" width="{:.1f}" height="21"><title>{}: {} ({})</title></rect>)",
          part, x.at(before), top, width, kParts[part], duration_text(times[part]), share);
      if (width > 48)
        content += fmt::format(R"(<g class="on{}">{}</g>)", part,
                               text(x.at(before) + 6, top + 15, "start", share));
    }
    top += kRow;
  }
  std::string legend;
  for (size_t part = 0; part < kParts.size(); ++part)
    legend += key(fmt::format("p{}", part), kParts[part]);
  return svg(top, "Breakdown of GPU time", content) + R"(<p class="legend">)" + legend + "</p>";
}

std::string usage_chart(Profiles profiles) {
  const double row = profiles.size() == 1 ? 90 : profiles.size() <= 4 ? 40 : 24;
  Scale x{1e19, 0, kLeft, kRight};
  for (const Profile* profile : profiles) {
    x.least = std::min(x.least, static_cast<double>(profile->gpus.usage.start));
    x.most = std::max(x.most, static_cast<double>(profile->gpus.pooled.busy.end));
  }
  std::string content;
  double top = 0;
  for (const Profile* profile : profiles) {
    const Usage& usage = profile->gpus.usage;
    const Scale y{0, static_cast<double>(usage.width), top + row - 4, top};
    std::string path = fmt::format("M{:.1f} {}", x.at(usage.start), y.from);
    for (size_t bin = 0; bin < usage.filled.size(); ++bin) {
      const Nanoseconds end = usage.start + static_cast<Nanoseconds>(bin + 1) * usage.width;
      path += fmt::format("V{:.1f}H{:.1f}", y.at(usage.filled[bin]), std::min(kRight, x.at(end)));
    }
    content += text(kLeft - 8, top + row / 2 + 2, "end", short_name(*profile));
    content += fmt::format(
        R"(<rect class="well" x="{}" y="{}" width="{}" height="{}"/><path class="p0" d="{}V{}Z"/>)",
        kLeft, top, kRight - kLeft, row - 4, path, y.from);
    top += row;
  }
  for (const int64_t time : x.ticks())
    content += text(x.at(time), top + 14, x.at(time) > kRight - 20 ? "end" : "middle",
                    duration_text(time));
  return svg(top + 20, "GPU use over time", content);
}

}  // namespace gputape::report
