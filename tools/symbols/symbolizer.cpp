#include "tools/symbols/symbolizer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/file_names.hpp"
#include "tools/symbols/elf_file.hpp"
#include "tools/symbols/line_table.hpp"

namespace gputape {
namespace {

constexpr size_t kMaxOpenBinaries = 48;
constexpr size_t kMaxKeptBytes = 16'000'000;

bool is_build_id(std::string_view text) {
  return text.size() > 2 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

struct Symbolizer::Binary {
  // Whichever files were found. The tables borrow from them.
  struct Source {
    explicit Source(ElfFile opened)
        : file(std::move(opened)), functions(file.functions()), lines(file.get()) {}

    ElfFile file;
    RangeTable<const char*> functions;
    LineTable lines;
  };

  void add_source(const std::string& candidate) {
    if (auto file = ElfFile::open(candidate); file && file->build_id() == build_id) {
      sources.emplace_back(std::move(*file));
    }
  }

  std::string build_id;
  std::string path;
  std::list<Source> sources{};
};

Symbolizer::Symbolizer(std::string debug_folder) : debug_folder_(std::move(debug_folder)) {}
Symbolizer::~Symbolizer() = default;

std::string Symbolizer::describe(const Frame& frame) {
  if (bytes_ > kMaxKeptBytes) {
    descriptions_.clear();
    bytes_ = 0;
  }
  std::string key = fmt::format("{:x} {} {}{}", frame.line, frame.name.view.size(), frame.name.view,
                                frame.file.view);
  auto entry = descriptions_.find(key);
  if (entry == descriptions_.end()) {
    entry = descriptions_.emplace(std::move(key), look_up(frame)).first;
    bytes_ += sizeof *entry + entry->first.size() + entry->second.size();
  }
  return entry->second;
}

Symbolizer::Binary& Symbolizer::binary_of(const Frame& frame) {
  const std::string_view id = frame.name.view;
  const auto known = std::ranges::find_if(binaries_, [&](const Binary& binary) {
    return binary.build_id == id && binary.path == frame.file.view;
  });
  if (known != binaries_.end()) {
    binaries_.splice(binaries_.begin(), binaries_, known);
    return *known;
  }
  if (binaries_.size() == kMaxOpenBinaries) binaries_.pop_back();
  Binary& binary = binaries_.emplace_front(Binary{std::string(id), std::string(frame.file.view)});
  binary.add_source(
      fmt::format("{}/.build-id/{}/{}.debug", debug_folder_, id.substr(0, 2), id.substr(2)));
  binary.add_source(binary.path);
  return binary;
}

std::string Symbolizer::look_up(const Frame& frame) {
  const std::string_view library = base_name(frame.file.view);
  // After a call that does not return, the next address may be another function's.
  const uint64_t call = frame.line - 1;
  if (is_build_id(frame.name.view)) {
    for (Binary::Source& source : binary_of(frame).sources) {
      const char* const* const symbol = source.functions.find(call);
      if (symbol == nullptr) continue;
      const std::string_view versioned = *symbol;
      const std::string function = demangle_(versioned.substr(0, versioned.find('@')));
      const auto place = source.lines.find(call);
      return place ? fmt::format("{} ({}:{})", function, base_name(place->file), place->line)
                   : fmt::format("{} ({})", function, library);
    }
  }
  return fmt::format("{}{}{:#x}", library, library.empty() ? "" : "+", frame.line);
}

}  // namespace gputape
