#pragma once

// All kinds of record. The encoder, the decoder and `gputape info` are derived from this list and
// from each kind's fields(). Kind numbers, column numbers and enumerator values are part of the
// file format (docs/format.md): add new ones, and never change or reuse one.

#include <tuple>

#include "writers/records/activity.hpp"
#include "writers/records/facts.hpp"

namespace gputape {

// Kinds from here on are facts.
constexpr uint32_t kFirstFactKind = 32;

template <class Record>
constexpr bool kIsSoundKind = has_sound_columns<Record>() && Record::kKind != 0 &&
                              (!TimedRecord<Record> || Record::kKind < kFirstFactKind);

template <class... Records>
struct KindList {
  static_assert((kIsSoundKind<Records> && ...));

  template <class Record>
  static constexpr bool kIsAlone =
      ((Records::kKind == Record::kKind || Records::kName == Record::kName ? 1 : 0) + ...) == 1;
  static_assert((kIsAlone<Records> && ...), "two kinds have one number or name");

  template <template <class> class Holder>
  using Each = std::tuple<Holder<Records>...>;

  // Calls visit.operator()<Record>() for each.
  static constexpr void for_each(auto visit) { (visit.template operator()<Records>(), ...); }
};

using AllKinds = KindList<Kernel, Copy, Memset, Call, Sync, EventRecord, Range, Overhead,
                          Allocation, ContextChange, CounterSample, StackSample, WholeGraph,
                          UntracedStep, OpenRange, Loss, ThreadName, Frame, Process, Device,
                          Context, Notice, End, Window, Stall, PendingWork, BlockedCall>;

// A tuple of Holder<Record> for every kind of record.
template <template <class> class Holder>
using ForEachKind = AllKinds::Each<Holder>;

// Whether a record stands for something that the program did, and so counts as one when totals of
// kept and missing records are given.
template <class Record>
constexpr bool kIsActivity =
    TimedRecord<Record> && !std::same_as<Record, OpenRange> && !std::same_as<Record, Loss>;

}  // namespace gputape
