#include "tools/symbols/demangler.hpp"

// Keeps libiberty.h from declaring a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace gputape {
namespace {

// The demangler's stack use grows with the symbol, and its output can grow exponentially.
constexpr size_t kMaxSymbolSize = 8192;
constexpr size_t kMaxResultSize = size_t{256} << 10;
constexpr size_t kMaxKeptBytes = 16'000'000;

struct TooLong : std::exception {};

// Not abi::__cxa_demangle, which gives up beyond 1024 bytes, as on most CUTLASS kernels.
std::string demangle(const std::string& symbol) {
  std::string result;
  const auto append = [](const char* text, size_t size, void* so_far) {
    if (static_cast<std::string*>(so_far)->append(text, size).size() > kMaxResultSize)
      throw TooLong();
  };
  try {
    const int options = DMGL_PARAMS | DMGL_TYPES | DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3_callback(symbol.c_str(), options, append, &result) != 0 ? result
                                                                                     : symbol;
  } catch (const TooLong&) {
    return symbol;
  }
}

}  // namespace

std::string Demangler::operator()(std::string_view name) {
  if (!name.starts_with("_Z") || name.size() > kMaxSymbolSize ||
      name.find('\0') != std::string_view::npos) {
    return std::string(name);
  }
  if (bytes_ > kMaxKeptBytes) {
    results_.clear();
    bytes_ = 0;
  }
  const auto [entry, is_new] = results_.try_emplace(std::string(name));
  if (is_new) {
    entry->second = demangle(entry->first);
    bytes_ += sizeof *entry + name.size() + entry->second.size();
  }
  return entry->second;
}

}  // namespace gputape
