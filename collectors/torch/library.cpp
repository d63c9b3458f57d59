#include "collectors/torch/library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>
#include <memory>

#include "collectors/torch/layout_check.hpp"
#include "collectors/torch/layouts.hpp"
#include "common/loaded_library.hpp"

namespace gputape::torch {
namespace {

struct Verdict {
  Library library;
  std::string problem;
};

std::atomic<const Verdict*> verdict{nullptr};

// Null if it is not loaded.
void* open_loaded_libtorch() {
  const std::string path = loaded_library("libtorch_cpu");
  // If another thread is still loading it, this waits for its constructors.
  return path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
}

// Empty for a build with the old std::string ABI, whose symbol has another name.
std::string version_of(const Symbols& symbols) {
  const std::map<std::string, std::string>& (*build_options)() = nullptr;
  if (!symbols.find(build_options, "_ZN6caffe215GetBuildOptionsB5cxx11Ev")) return {};
  const auto entry = build_options().find("TORCH_VERSION");
  return entry == build_options().end() ? std::string() : entry->second;
}

const Layout* layout_for(std::string_view version) {
  uint16_t major = 0;
  uint16_t minor = 0;
  const char* const end = version.end();
  const char* const dot = std::from_chars(version.begin(), end, major).ptr;
  if (dot != end) std::from_chars(dot + 1, end, minor);
  const auto* found = std::ranges::find_if(
      kLayouts, [&](const Layout& known) { return known.major == major && known.minor == minor; });
  return found == std::end(kLayouts) ? nullptr : found;
}

std::string release(const Layout& layout) {
  return std::to_string(layout.major) + "." + std::to_string(layout.minor);
}

std::string unknown_version(const std::string& version) {
  const std::string which = version.empty() ? "this PyTorch" : "PyTorch " + version;
  return "operators are not recorded: gputape knows PyTorch " + release(kLayouts[0]) + " to " +
         release(*std::rbegin(kLayouts)) + ", but not " + which +
         "; use one of those, or a newer gputape";
}

std::string mismatch(const char* what, const Library& library, const char* part) {
  return std::string(what) + " are not recorded: this build of PyTorch " + library.version +
         " differs from the release in " + part + "; use a released build";
}

// Gives the problem, if it leaves nothing to record.
std::string examine(const Symbols& symbols, Library& library) {
  library.version = version_of(symbols);
  const Layout* const layout = layout_for(library.version);
  if (layout == nullptr) return unknown_version(library.version);
  library.layout = *layout;
  if (const char* part = bind_records(symbols, library))
    return mismatch("operators", library, part);
  if (const char* part = bind_inputs(symbols, library)) {
    library.inputs_problem = mismatch("shapes", library, part);
  }
  if (const char* part = bind_collectives(symbols, library)) {
    library.collectives_problem = mismatch("the sizes and groups of collectives", library, part);
  }
  return {};
}

}  // namespace

Search find_library() {
  const Verdict* known = verdict.load();
  if (known == nullptr) {
    void* const handle = open_loaded_libtorch();
    if (handle == nullptr) return {};
    // With no lock of ours: dlsym takes the loader's, whose holder may be on its way here.
    auto fresh = std::make_unique<Verdict>();
    fresh->problem = examine(Symbols(handle), fresh->library);
    if (verdict.compare_exchange_strong(known, fresh.get())) known = fresh.release();
  }
  return {known->problem.empty() ? &known->library : nullptr, known->problem};
}

const Library& found_library() { return verdict.load()->library; }

}  // namespace gputape::torch
