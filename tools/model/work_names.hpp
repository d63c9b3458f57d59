#pragma once

// What traces and answers call GPU work.

#include <string>

#include "tools/symbols/demangler.hpp"
#include "writers/records/records.hpp"

namespace gputape {

std::string name_of(const Kernel& kernel, Demangler& demangle);
std::string name_of(const Copy& copy, Demangler& demangle);
std::string name_of(const Memset& memset, Demangler& demangle);

}  // namespace gputape
