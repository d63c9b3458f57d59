#include "tools/model/caveats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/units.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

struct Wording {
  const char* key;
  const char* noun;
  const char* rest;
  bool is_loss = true;
};

// In the order of LossReason, then one for the reasons of later releases.
constexpr std::array<Wording, kLossReasonCount + 1> kLosses = {{
    {"dropped", "record", "dropped at the memory limit"},
    {"dropped_by_cupti", "record", "dropped by CUPTI, for want of a buffer"},
    {"unreadable_buffers", "buffer", "from CUPTI could be read only in part"},
    {"unreturned_buffers", "buffer", "of records never came back from CUPTI"},
    {"unmatched_pops", "NVTX pop", "or range ends with no push or start", false},
    {"ranges_cut", "NVTX range", "cut short, because too many were open at once"},
    {"not_imported", "event", "of the Kineto trace could not be imported"},
    {"names_not_kept", "name",
     "of NVTX strings, stacks, shapes or graph nodes not kept; raise --memory-limit"},
    {"deleted_before_on_segment", "segment",
     "deleted before --on-segment had dealt with them, as the disk was nearly full"},
    {"counter_overflows", "stretch", "of hardware counters missing, as they were read too late"},
    {"counter_samples_mistimed", "sample",
     "of hardware counters left out, with a time that cannot be true", false},
    {"other", "record", "lost for a reason that a newer gputape knows"},
}};

// In the order of Hole::Cause.
constexpr std::array<Wording, 3> kHoles = {{
    {"deleted", "older record", "deleted to meet --keep-size or --keep-time"},
    {"absent", "record", "missing: not all segments are here"},
    {"damaged", "record", "missing where the recording is damaged"},
}};

}  // namespace

std::vector<Caveat> caveats_of(const ProcessRecording& process, const ReadStats& stats) {
  std::vector<Caveat> caveats;
  const auto add = [&](const Wording& wording, uint64_t count, const std::string& more = {}) {
    if (count == 0) return;
    caveats.push_back({wording.key, count,
                       fmt::format("{} {}{}", counted(count, wording.noun), wording.rest, more),
                       wording.is_loss});
  };
  for (const Notice& notice : process.notices)
    caveats.push_back({"", 0, std::string(notice.message.view), notice.cuts_short});
  for (const auto* flaws : {&process.flaws, &stats.flaws}) {
    for (const std::string& flaw : *flaws) caveats.push_back({"", 0, flaw, true});
  }
  std::array<uint64_t, kHoles.size()> missing{};
  for (const Hole& hole : stats.holes) missing[static_cast<size_t>(hole.cause)] += hole.records;
  for (size_t cause = 0; cause < kHoles.size(); ++cause) add(kHoles[cause], missing[cause]);
  for (const auto& [reason, count] : stats.losses) {
    add(kLosses[std::min(static_cast<size_t>(reason), kLossReasonCount)], count);
  }
  add({"untimed", "record",
       "without a time, and so not drawn: unfinished at the end, or never measured"},
      stats.untimed);
  add({"graph_launches_without_work", "graph launch",
       "with no GPU work recorded: the graph is empty, or CUPTI did not report it"},
      stats.graph_launches_without_work);
  add({"unknown_kind", "record", "skipped, of kinds that a newer gputape knows", false},
      stats.unknown_records);
  add({"without_launch", "GPU operation", "whose launch is not in the recording", false},
      stats.without_launch);
  add({"before_launch", "GPU operation", "timed before the launch, by up to ", false},
      stats.before_launch, duration_text(stats.largest_lead));
  add({"arrows_left_out", "arrow", "left out, as the work seems to end before its launch", false},
      stats.arrows_impossible);
  add({"arrows_cut", "arrow", "left out, as the launch is outside the window or in another part",
       false},
      stats.arrows_cut);
  add({"clock_steps", "step", "of the system clock undone", false}, process.clock.steps());
  return caveats;
}

}  // namespace gputape
