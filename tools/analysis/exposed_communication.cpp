#include "tools/analysis/exposed_communication.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/analysis/kernel_names.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {

void ExposedCommunication::restart(const Gpus& gpus) {
  *this = {};
  communication_before_ = gpus.pooled.communication.total;
  exposed_before_ = gpus.exposed_communication();
}

void ExposedCommunication::add_work(const WorkEvent& work, WorkClass kind, Nanoseconds exposed) {
  if (kind == WorkClass::Communication) {
    constexpr size_t kMostKernels = 1000;
    if (by_kernel_.size() < kMostKernels || by_kernel_.contains(work.name))
      of_last_kernel_ = &by_kernel_[work.name];
    kernels_.add(exposed, {work.times, work.step});
  }
  if (of_last_kernel_ != nullptr) *of_last_kernel_ += exposed;
}

std::optional<Finding> ExposedCommunication::finding(const Gpus& gpus) const {
  if (by_kernel_.empty()) return std::nullopt;
  const Nanoseconds cost = gpus.exposed_communication() - exposed_before_;
  const auto most =
      std::ranges::max_element(by_kernel_, {}, [](const auto& entry) { return entry.second; });
  return Finding{
      "exposed_communication",
      fmt::format("Exposed communication: {} of it ran with no compute beside it, most in {}.",
                  share_text(cost, gpus.pooled.communication.total - communication_before_),
                  readable_name(most->first)),
      "Overlap it with compute, or even out the ranks.", cost, kernels_.worst};
}

}  // namespace gputape
