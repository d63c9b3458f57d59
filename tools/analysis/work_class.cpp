#include "tools/analysis/work_class.hpp"

#include <algorithm>
#include <unordered_map>

#include "tools/analysis/communication_kernels.hpp"

namespace gputape {

namespace {

std::string outside_brackets(std::string_view name) {
  std::string outside;
  for (int depth = 0; const char letter : name) {
    if (letter == '<' || letter == '(') ++depth;
    if (depth == 0) outside += letter;
    if (depth > 0 && (letter == '>' || letter == ')')) --depth;
  }
  return outside;
}

// Each block names its kernels again, and so does each rank.
const KernelTraits& remembered_traits_of(const std::string& kernel) {
  constexpr size_t kMostBytes = 2'000'000;
  thread_local std::unordered_map<std::string, KernelTraits> known;
  thread_local size_t bytes = 0;
  if (const auto found = known.find(kernel); found != known.end()) return found->second;
  if (bytes > kMostBytes) {
    known.clear();
    bytes = 0;
  }
  bytes += kernel.size() + sizeof(KernelTraits);
  return known[kernel] = KernelTraits::of(kernel);
}

}  // namespace

KernelTraits KernelTraits::of(std::string_view kernel, std::span<const std::string> own) {
  // The driver runs some of a graph's copies and memsets as kernels of its own.
  if (kernel == "memset32" || kernel == "memcpy32_post" || kernel == "memcpy128")
    return {WorkClass::Copy, {}};
  const std::string plain = outside_brackets(kernel);
  const auto computes = [&](std::string_view part) {
    return plain.find(part) != std::string::npos;
  };
  const std::string_view name =
      std::ranges::any_of(kComputingKernels, computes) ? std::string_view() : plain;
  for (const auto& [part, operation] : kCommunicationKernels) {
    const size_t at = name.find(part);
    if (at == std::string_view::npos) continue;
    if (operation != kOperationInName) return {WorkClass::Communication, std::string(operation)};
    const std::string_view rest = name.substr(std::min(name.size(), at + part.size() + 1));
    return {WorkClass::Communication, std::string(rest.substr(0, rest.find('_')))};
  }
  const auto is_in_name = [&](const std::string& part) {
    return kernel.find(part) != std::string_view::npos;
  };
  const bool communicates = name.starts_with("nccl") || name.starts_with("void nccl") ||
                            std::ranges::any_of(own, is_in_name);
  return {communicates ? WorkClass::Communication : WorkClass::Compute, {}};
}

KernelTraits& traits_of(const WorkEvent& work, std::span<const std::string> own) {
  return work.memo.get<KernelTraits>([&] {
    if (work.kernel == nullptr) return KernelTraits{WorkClass::Copy, {}};
    return own.empty() ? remembered_traits_of(work.name) : KernelTraits::of(work.name, own);
  });
}

}  // namespace gputape
