#include "tools/model/work_names.hpp"

#include <fmt/format.h>

#include "writers/records/vocabulary.hpp"

namespace gputape {

std::string name_of(const Kernel& kernel, Demangler& demangle) {
  return demangle(kernel.name.view);
}

// The names of these two follow from their fields, unless an import gave them another.
std::string name_of(const Copy& copy, Demangler& /*demangle*/) {
  if (!copy.name.view.empty()) return std::string(copy.name.view);
  return fmt::format("Memcpy {} ({} -> {})", name_in(kCopyDirectionNames, copy.direction),
                     name_in(kMemoryKindNames, copy.source),
                     name_in(kMemoryKindNames, copy.destination));
}

std::string name_of(const Memset& memset, Demangler& /*demangle*/) {
  if (!memset.name.view.empty()) return std::string(memset.name.view);
  return fmt::format("Memset ({})", name_in(kMemoryKindNames, memset.memory));
}

}  // namespace gputape
