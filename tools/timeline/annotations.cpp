#include "tools/timeline/annotations.hpp"

#include <algorithm>

namespace gputape {
namespace {

constexpr size_t kMaxDepth = 64;
// A server may have a start/end range open for each of a thousand requests. They say nothing
// about any one launch.
constexpr size_t kMaxOverlapping = 4;

}  // namespace

void ThreadAnnotations::open(const Range& range, uint64_t external_id, Timed times) {
  const auto [start, end] = times;
  const bool may_overlap = range.kind == RangeKind::StartEnd;
  around(start, end);
  if (depth_ == kMaxDepth || (may_overlap && overlapping_ == kMaxOverlapping)) return;
  innermost_ = std::make_shared<Annotation>(Annotation{innermost_, std::string(range.name.view),
                                                       std::string(range.domain.view), external_id,
                                                       end, may_overlap});
  ++depth_;
  overlapping_ += may_overlap ? 1 : 0;
  first_end_ = std::min(first_end_, end);
}

// Links never change, since launches hold them. Ranges inside one that has ended are linked anew.
void ThreadAnnotations::close_ended(Nanoseconds start, Nanoseconds end) {
  const auto has_ended = [&](const Annotation& range) {
    return range.end <= start && range.end < end;
  };
  std::vector<AnnotationChain> inner_first;
  for (AnnotationChain link = std::move(innermost_); link; link = link->outer)
    inner_first.push_back(link);
  depth_ = overlapping_ = 0;
  first_end_ = segment::kMaxTime;
  for (auto link = inner_first.rbegin(); link != inner_first.rend(); ++link) {
    const Annotation& range = **link;
    if (has_ended(range)) continue;
    if (range.outer == innermost_) {
      innermost_ = *link;
    } else {
      auto relinked = std::make_shared<Annotation>(range);
      relinked->outer = innermost_;
      innermost_ = relinked;
    }
    ++depth_;
    overlapping_ += range.may_overlap ? 1 : 0;
    first_end_ = std::min(first_end_, range.end);
  }
}

Slice StreamAnnotations::slice_of(const Projection& projection) const {
  return make_slice(track_, projection.shape, projection.start, projection.end,
                    projection.annotation->external_id);
}

void StreamAnnotations::close_from(size_t index, Nanoseconds latest_end) {
  for (size_t at = index; at < open_.size(); ++at) {
    Projection& projection = open_[at];
    projection.end = std::clamp(latest_end, projection.start, projection.end);
    closed_end_ = std::max(closed_end_, projection.end);
    canvas_.writer().close(slice_of(projection));
  }
  open_.resize(index);
}

void StreamAnnotations::cover(const AnnotationChain& chain, Nanoseconds launched,
                              const Slice& operation) {
  const bool is_on_first_lane = operation.track == &track_;
  // Where this operation's ranges may begin, and all others must end, without crossing one on the
  // first lane.
  const Nanoseconds cut = std::max(operation.start, operations_end_);
  const Nanoseconds earliest = operations_end_;
  if (is_on_first_lane) operations_end_ = operation.end;
  if (!chain && open_.empty()) return;

  chain_.clear();
  for (const AnnotationChain* link = &chain; *link; link = &(*link)->outer) chain_.push_back(link);
  std::ranges::reverse(chain_);
  // The ranges that go on are a run in open_. Those above it are closed; those below may go on
  // later, unless they have ended or reach up to the cut.
  size_t run = 0;
  while (run < open_.size() && (chain_.empty() || open_[run].annotation != *chain_.front())) ++run;
  size_t continued = 0;
  while (run + continued < open_.size() && continued < chain_.size() &&
         open_[run + continued].annotation == *chain_[continued]) {
    ++continued;
  }
  size_t kept = run + continued;
  if (continued == 0) {
    const auto is_over = [&](const Projection& other) {
      return other.annotation->end < launched || other.end >= cut;
    };
    kept = std::ranges::find_if(open_, is_over) - open_.begin();
    if (kept > kMaxDepth) kept = 0;
    run = kept;
  }
  close_from(kept, cut);

  // A nanosecond wider on each side where there is room, so that viewers draw it as the parent.
  Nanoseconds start = std::max({cut - 1, earliest, closed_end_});
  for (size_t at = 0; at < run; ++at) start = std::max(start, std::min(open_[at].end + 1, cut));
  for (size_t depth = continued; depth < chain_.size(); ++depth) {
    const Annotation& range = **chain_[depth];
    Shape shape{"gpu_user_annotation", range.name, {}, {}};
    if (!range.domain.empty()) shape.args.push_back({"domain", range.domain});
    if (!open_.empty()) start = std::max(start, open_.back().start);
    canvas_.writer().open(
        slice_of(open_.emplace_back(Projection{*chain_[depth], std::move(shape), start, start})));
  }
  for (size_t at = run; at < open_.size(); ++at) {
    open_[at].end = std::max({open_[at].end, operation.end + 1, operations_end_});
  }
}

}  // namespace gputape
