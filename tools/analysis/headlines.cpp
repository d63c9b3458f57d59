#include "tools/analysis/headlines.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <tuple>

#include "tools/io/human_text.hpp"

namespace gputape {

std::vector<Headline> headlines_of(const Analysis& analysis) {
  const std::vector<Finding>& findings = analysis.findings;
  const auto topic_of = [](const Finding& finding) {
    return std::tie(finding.kind, finding.subject);
  };
  std::map<decltype(topic_of(findings.front())), size_t> counts;
  for (const Finding& finding : findings) ++counts[topic_of(finding)];
  std::vector<Headline> headlines;
  for (const Finding& finding : findings) {
    const size_t count = std::exchange(counts[topic_of(finding)], 0);
    if (count == 0) continue;
    const Profile& profile = analysis.profiles[finding.process];
    const size_t others = count - 1;
    const Nanoseconds span = profile.time.steady_elapsed();
    const std::string share =
        fmt::format(" ({}{})", share_text(finding.cost, span),
                    profile.time.leaves_out_start_up() ? " of the time after step 0" : "");
    const std::string whose =
        analysis.profiles.size() == 1 || finding.kind == "slow_rank" ? "" : " on " + profile.name();
    if (finding.cost == 0) {
      headlines.emplace_back(
          &finding, fmt::format("Seen{} {}{}.", whose, place_text(finding.worst),
                                others == 0 ? "" : fmt::format(", and on {} more", others)));
      continue;
    }
    headlines.emplace_back(
        &finding,
        fmt::format("Costs {}{}{}{}; worst {}.{}", duration_text(finding.cost),
                    span < finding.cost ? "" : share, whose,
                    others == 0 ? "" : fmt::format(", and less on {} more", others),
                    place_text(finding.worst),
                    finding.most_speedup ? fmt::format(" At most {:.1f}x faster without it.",
                                                       std::ceil(*finding.most_speedup * 10) / 10)
                                         : ""));
  }
  return headlines;
}

}  // namespace gputape
