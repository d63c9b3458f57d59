#include "tools/convert.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "common/units.hpp"
#include "tools/errors.hpp"
#include "tools/findings.hpp"
#include "tools/timeline/draw.hpp"
#include "tools/trace_files.hpp"
#include "tools/words.hpp"

namespace gputape {
namespace {

constexpr uint64_t kLeastPartSize = 50'000;

// A bound counts from the start of the run, or back from its end if it is negative.
struct TimeRange {
  static TimeRange parse(std::string_view text) {
    if (text.empty()) return {};
    const auto bound = [&](std::string_view part) -> std::optional<Nanoseconds> {
      if (part.empty()) return std::nullopt;
      return part.starts_with('-') ? -parse_duration(part.substr(1)) : parse_duration(part);
    };
    try {
      const size_t colon = text.find(':');
      if (colon == std::string_view::npos)
        throw std::invalid_argument("expected A:B, such as 10s:12s, 1h: or -30s:");
      const TimeRange range{bound(text.substr(0, colon)), bound(text.substr(colon + 1))};
      if (range.start && range.end && (*range.start < 0) == (*range.end < 0) &&
          *range.start >= *range.end) {
        throw std::invalid_argument("the start must come before the end");
      }
      return range;
    } catch (const std::invalid_argument& error) {
      throw UsageError(fmt::format("--time {}: {}", text, error.what()));
    }
  }

  [[nodiscard]] Span within(Nanoseconds duration) const {
    const auto resolve = [&](Nanoseconds time) {
      return time < 0 ? std::max<Nanoseconds>(0, duration + time) : time;
    };
    const Span span{resolve(start.value_or(0)), resolve(end.value_or(segment::kMaxTime))};
    if (span.start > duration || span.start >= span.end) {
      throw std::runtime_error(
          fmt::format("--time selects nothing: the recording lasts {}", duration_text(duration)));
    }
    return span;
  }

  std::optional<Nanoseconds> start;
  std::optional<Nanoseconds> end;
};

uint64_t parse_part_size(const ConvertOptions& options) {
  if (options.split.empty()) return 0;
  if (options.output == "-")
    throw UsageError("--split writes several files, so -o must name one, not -");
  try {
    const uint64_t size = parse_size(options.split);
    if (size < kLeastPartSize)
      throw std::invalid_argument("expected at least " + size_text(kLeastPartSize));
    return size;
  } catch (const std::invalid_argument& error) {
    throw UsageError(fmt::format("--split {}: {}", options.split, error.what()));
  }
}

void refuse_url(const ConvertOptions& options) {
  const std::string& url = options.output;
  if (url.find("://") == std::string::npos) return;
  const char* upload = url.starts_with("s3://")   ? "aws s3 cp -"
                       : url.starts_with("gs://") ? "gcloud storage cp -"
                                                  : "curl -T -";
  throw UsageError(fmt::format(
      "gputape writes only local files; pipe it instead: gputape convert {} -o - {}| {} {}",
      shell_quoted(options.inputs.front()), url.ends_with(".gz") ? "| gzip " : "", upload,
      shell_quoted(url)));
}

void report(const Recording& recording, const std::vector<Tally>& tallies) {
  for (const std::string& flaw : recording.flaws) tell("warning: " + flaw);
  for (size_t index = 0; index < tallies.size(); ++index) {
    const ProcessRecording& process = recording.processes[index];
    const std::string whose = tallies.size() > 1 ? process.label() + ": " : "";
    if (const Ending ending = ending_of(process, recording); !ending.is_whole) {
      tell(fmt::format("warning: {}{}, so its last records are missing", whose, ending.text));
    }
    for (const Finding& finding : findings_of(process, tallies[index])) {
      tell((finding.is_loss ? "warning: " : "note: ") + whose + finding.text);
    }
  }
}

}  // namespace

int run_convert(const ConvertOptions& options) {
  refuse_url(options);
  const TraceFormat format = format_of(options.output);
  const TimeRange time = TimeRange::parse(options.time);
  const uint64_t part_size = parse_part_size(options);

  const Recording recording = Recording::open(options.inputs);
  const Span window = time.within(recording.duration());
  TraceFiles files(recording, options.output, format, part_size);
  const std::vector<Tally> tallies = draw(recording, {window}, files);
  const std::string outcome = files.publish();
  report(recording, tallies);
  if (options.output != "-") tell(outcome);
  return 0;
}

}  // namespace gputape
