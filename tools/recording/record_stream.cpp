#include "tools/recording/record_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gputape {
namespace {

constexpr size_t kMemoryBudget = 48'000'000;

}  // namespace

RecordStream::RecordStream(const ProcessRecording& process, Nanoseconds base_time,
                           const Selection& selection, ReadStats& stats, OnLoad on_first_load)
    : process_(process),
      base_time_(base_time),
      selection_(selection),
      stats_(stats),
      on_first_load_(std::move(on_first_load)),
      blocks_(process, base_time, selection),
      memory_budget_(kMemoryBudget) {}

Nanoseconds RecordStream::time() const {
  return std::min(active_.empty() ? segment::kMaxTime : active_.front().next.start, blocks_.time());
}

bool RecordStream::prepare() {
  while (true) {
    if (!blocks_.empty() && (active_.empty() || blocks_.time() <= active_.front().next.start + 1)) {
      open(blocks_.front());
      blocks_.pop();
      // A follower has many processes and few blocks of each, and is meant to keep to one core.
      if (!blocks_.empty() && !selection_.is_of_new_blocks()) ahead_.start(blocks_.front());
    } else if (active_.empty()) {
      return false;
    } else if (active_.front().block) {
      return true;
    } else {
      // So many blocks overlap that evicting them costs more than it saves.
      if (++reloads_ > 2 * opened_) {
        memory_budget_ *= 2;
        reloads_ = 0;
      }
      ReadStats counted_before;
      make_room();
      if (!load(active_.front(), counted_before)) {
        std::ranges::move(counted_before.flaws, std::back_inserter(stats_.flaws));
        std::ranges::move(counted_before.holes, std::back_inserter(stats_.holes));
        std::ranges::pop_heap(active_, is_later);
        active_.pop_back();
      }
    }
  }
}

void RecordStream::advance() {
  ++records_read_;
  Cursor& front = active_.front();
  if (++front.position == front.block->items.size()) {
    memory_ -= front.memory;
    std::ranges::pop_heap(active_, is_later);
    active_.pop_back();
    return;
  }
  front.next = front.block->items[front.position];
  // Mostly the same block goes on, and this ends at once.
  for (size_t at = 0, child = 1; child < active_.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < active_.size() && is_later(active_[child], active_[child + 1])) ++child;
    if (!is_later(active_[at], active_[child])) break;
    std::swap(active_[at], active_[child]);
  }
}

void RecordStream::open(const BlockEntry& entry) {
  ++opened_;
  make_room();
  Cursor cursor{{}, 0, &entry, nullptr, 0};
  ReadStats counted_at_another_time;
  const bool has_items =
      load(cursor, selection_.is_context(entry) ? counted_at_another_time : stats_);
  if (cursor.block) on_first_load_(*cursor.block->records);
  if (!has_items) return;
  active_.push_back(std::move(cursor));
  std::ranges::push_heap(active_, is_later);
}

// A block with one very old record, such as a range that spans the run, is opened early and then
// not needed for a long time.
void RecordStream::make_room() {
  while (memory_ > memory_budget_) {
    Cursor* latest = nullptr;
    for (Cursor& cursor : active_) {
      if (cursor.block && (latest == nullptr || is_later(cursor, *latest))) latest = &cursor;
    }
    if (latest == nullptr) return;
    latest->block.reset();
    memory_ -= latest->memory;
  }
}

// False if it has no item at the cursor's position.
bool RecordStream::load(Cursor& cursor, ReadStats& stats) {
  const BlockEntry& entry = *cursor.entry;
  std::unique_ptr<segment::DecodedBlock> decoded;
  try {
    decoded = ahead_.take(entry);
  } catch (const segment::DamagedBlock& error) {
    stats.flaws.push_back(fmt::format("{} has a block that cannot be read ({})",
                                      process_.files[entry.file], error.what()));
    stats.holes.push_back({Hole::Cause::Damaged, entry.header.records, {entry.first, entry.last}});
    return false;
  }
  const bool is_context = selection_.is_context(entry);
  cursor.block = std::make_shared<LoadedBlock>(std::move(decoded), entry, process_, base_time_,
                                               is_context ? oldest_of_context_ : 0, stats);
  cursor.block->is_context = is_context;
  if (cursor.position >= cursor.block->items.size()) return false;
  cursor.next = cursor.block->items[cursor.position];
  cursor.memory = cursor.block->memory();
  memory_ += cursor.memory;
  return true;
}

}  // namespace gputape
