#include "tools/analysis/rows.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "tools/analysis/collective_size.hpp"
#include "tools/analysis/gpu_peaks.hpp"
#include "tools/analysis/range_names.hpp"

namespace gputape {

// A model's layers may be numbered too, so an unknown number is a counter only if it has very many
// values.
Row& Rows::row_of_range(std::string_view name) {
  constexpr size_t kMostVariants = 128;
  if (const auto found = rows_.find(name); found != rows_.end()) return found->second;
  const std::string plain = without_counters(name);
  if (const auto found = rows_.find(plain); found != rows_.end()) return found->second;
  const std::string masked = with_numbers_masked(plain);
  if (masked == plain) return row_named(plain);
  if (rows_.contains(masked)) return row_named(masked);
  std::vector<std::string>& variants = variants_[masked];
  variants.push_back(plain);
  if (variants.size() <= kMostVariants) return row_named(plain);
  Row all;
  for (const std::string& variant : variants) {
    if (const auto row = rows_.extract(variant)) all.add(row.mapped());
  }
  variants_.erase(masked);
  recent_ = {};
  return row_named(masked) = all;
}

// Many events share the very bytes of their name, whose address then spares hashing them.
Row& Rows::row_named(std::string_view name) {
  if (name.empty()) name = kNone;
  const uint64_t mixed = reinterpret_cast<uintptr_t>(name.data()) * 0x9e3779b97f4a7c15;
  auto*& recent = recent_[(mixed >> 32) % recent_.size()];
  if (recent != nullptr && recent->first == name) return recent->second;
  if (const auto found = rows_.find(name); found != rows_.end()) return (recent = &*found)->second;
  if (rows_.size() >= limit_ || name_bytes_ >= most_name_bytes()) fold_smaller_half();
  name_bytes_ += name.size();
  return rows_[std::string(name)];
}

// The name of a kernel from templates can take kilobytes.
size_t Rows::most_name_bytes() const { return std::max<size_t>(limit_ * 256, 4'000'000); }

void Rows::fold_smaller_half() {
  const std::vector<Row> rows = largest_first();
  size_t kept = 0;
  for (name_bytes_ = 0; kept < rows.size() / 2 && name_bytes_ < most_name_bytes() / 2; ++kept)
    name_bytes_ += rows[kept].name.size();
  Row others;
  for (const Row& row : std::span(rows).subspan(kept)) {
    others.add(row);
    rows_.erase(row.name);
  }
  rows_[std::string(kOthers)].add(others);
  variants_.clear();
  has_folded_ = true;
  recent_ = {};
}

std::string_view Rows::part_of(const Site* site) const {
  if (site == nullptr) return {};
  return grouping_ == Grouping::Module ? site->module : site->line;
}

// A product's row has all that runs within it, such as the copies that make its inputs contiguous.
void Rows::add_by_shape(const WorkEvent& work) {
  const Launcher* launcher = work.launcher;
  const Operator* op =
      launcher == nullptr ? nullptr : (launcher->product ? launcher->product : launcher->op).get();
  Row& row = row_named(op != nullptr ? Shape::of(*op).name : std::string_view());
  row.add(work);
  if (row.precision == Precision::Fp32 && uses_tf32(work.name)) row.precision = Precision::Tf32;
}

void Rows::set_peaks(std::string_view card) {
  for (auto& [name, row] : rows_) {
    if (row.flops != 0 && name != kOthers) row.peak = peak_flops(card, row.precision);
  }
}

void Rows::add_work(const WorkEvent& work, WorkClass kind) {
  const Launcher* launcher = work.launcher;
  switch (grouping_) {
    case Grouping::Kernel:
      return row_named(work.name).add(work);
    case Grouping::Step:
      return row_named(work.step != kNoStep ? std::to_string(work.step) : "").add(work);
    case Grouping::Op:
      return row_named(launcher != nullptr && launcher->op ? launcher->op->name
                                                           : std::string_view())
          .add(work);
    case Grouping::Module:
    case Grouping::Line:
      return row_named(part_of(launcher != nullptr ? launcher->site.get() : nullptr)).add(work);
    case Grouping::Shape:
      return add_by_shape(work);
    case Grouping::Collective:
      if (kind == WorkClass::Communication) {
        const CollectiveSize size = CollectiveSize::of(work);
        Row& row = row_named(size.name);
        row.add(work);
        row.bytes = std::max(row.bytes, size.bytes);
        row.ranks = std::max(row.ranks, size.ranks);
        row.bus_bytes += size.bus_bytes;
      }
      return;
    case Grouping::Cause:
      return;
    case Grouping::Range:
      break;
  }
  // A range includes those within it, and one within itself counts once.
  if (!work.ranges) row_named({}).add(work);
  ++work_count_;
  for (const Annotation* range = work.ranges.get(); range != nullptr; range = range->outer.get()) {
    Row& row = row_of_range(range->name);
    if (std::exchange(row.last_work, work_count_) != work_count_) row.add(work);
  }
}

void Rows::add_range(const RangeEvent& range) {
  if (grouping_ == Grouping::Range && range.is_annotation)
    row_of_range(range.record.name.view).add_call(range.record.thread, range.times);
}

void Rows::add_operator(const OperatorEvent& op) {
  if (grouping_ == Grouping::Shape && !op.op.inputs.empty() && !op.is_within_product) {
    const Shape& shape = Shape::of(op.op);
    Row& row = row_named(shape.name);
    row.add_call(op.range.record.thread, op.range.times);
    row.flops += shape.flops;
    if (op.range.step > 0) row.steady_flops += shape.flops;
    row.precision = std::max(row.precision, shape.precision);
  }
  const bool is_by_site = grouping_ == Grouping::Module || grouping_ == Grouping::Line;
  if (grouping_ != Grouping::Op && !(is_by_site && op.is_outermost)) return;
  row_named(is_by_site ? part_of(op.site) : op.op.name)
      .add_call(op.range.record.thread, op.range.times);
}

void Rows::add_step(int64_t number, Nanoseconds host_time) {
  if (grouping_ != Grouping::Step) return;
  Row& row = row_named(std::to_string(number));
  ++row.calls;
  row.cpu += host_time;
}

std::vector<Row> Rows::largest_first() const {
  std::vector<Row> rows;
  rows.reserve(rows_.size());
  for (const auto& [name, row] : rows_) rows.emplace_back(row).name = name;
  std::ranges::sort(rows, [](const Row& one, const Row& other) {
    return std::tie(other.gpu, other.cpu, one.name) < std::tie(one.gpu, one.cpu, other.name);
  });
  return rows;
}

}  // namespace gputape
