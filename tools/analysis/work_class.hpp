#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tools/analysis/kernel_names.hpp"
#include "tools/model/events.hpp"

namespace gputape {

enum class WorkClass : uint8_t { Compute, Communication, Copy };

// What the name of a kernel says.
struct KernelTraits {
  // `own`: parts of the names of the user's communication kernels.
  static KernelTraits of(std::string_view kernel, std::span<const std::string> own = {});

  WorkClass kind = WorkClass::Compute;
  std::string operation;  // "AllReduce", or empty. Ranks may differ in the rest of the name.
  // These three are for the sink to set.
  uint32_t account = 0;
  uint32_t times_number = 0;
  std::string short_name{};
};

// Worked out once for all the work that shares its memo.
KernelTraits& traits_of(const WorkEvent& work, std::span<const std::string> own = {});

inline WorkClass class_of(const WorkEvent& work, std::span<const std::string> own = {}) {
  const WorkClass kind = traits_of(work, own).kind;
  return kind == WorkClass::Compute && work.collective != nullptr ? WorkClass::Communication : kind;
}

// Whether all ranks leave it together, so that the one that spends least time in it came last.
inline bool ends_together(std::string_view operation) {
  return operation == "AllReduce" || operation == "AllGather" || operation == "ReduceScatter";
}

// In bytes. A smaller copy takes about as long whatever its size and its kind of memory.
constexpr uint64_t kLargeCopy = 64'000;

inline bool is_pageable(const Copy& copy) {
  return copy.source == MemoryKind::Pageable || copy.destination == MemoryKind::Pageable;
}

}  // namespace gputape
