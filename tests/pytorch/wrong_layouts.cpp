// For test_layouts.py: shows the self-checks a real PyTorch and Python with each offset wrong in
// turn.

#include <algorithm>
#include <map>
#include <string>

#include "collectors/python/layout_check.hpp"
#include "collectors/python/layouts.hpp"
#include "collectors/torch/layout_check.hpp"
#include "collectors/torch/layouts.hpp"

namespace gputape {
namespace {

using Offsets = std::map<std::string, uint16_t*>;
#define OFFSET(member) {#member, &layout.member}

// Gives a line for each offset whose shift by a word goes unnoticed.
const char* unnoticed_shifts(const Offsets& offsets, const auto& passes) {
  static std::string lines;
  lines = passes() ? "" : "the right layout fails\n";
  for (const auto& [name, offset] : offsets) {
    const uint16_t right = *offset;
    bool is_unnoticed = false;
    for (const int wrong : {right - 16, right - 8, right + 8, right + 16}) {
      if (wrong < 0) continue;
      *offset = static_cast<uint16_t>(wrong);
      is_unnoticed |= passes();
    }
    *offset = right;
    if (is_unnoticed) lines += name + "\n";
  }
  return lines.c_str();
}

}  // namespace

extern "C" const char* shift_torch_offsets(void* libtorch, int minor) {
  torch::Library library;
  torch::Layout& layout = library.layout;
  layout = *std::ranges::find(torch::kLayouts, minor, &torch::Layout::minor);
  const torch::Symbols symbols(libtorch);
  const Offsets offsets{OFFSET(callback.start),
                        OFFSET(callback.end),
                        OFFSET(callback.sampling),
                        OFFSET(callback.scopes),
                        OFFSET(callback.needs_inputs),
                        OFFSET(record.thread),
                        OFFSET(record.scope),
                        OFFSET(record.needs_inputs),
                        OFFSET(record.sequence),
                        OFFSET(record.inputs),
                        OFFSET(record.forward_thread),
                        OFFSET(record.is_async),
                        OFFSET(record.is_collective),
                        OFFSET(value.contents),
                        OFFSET(tensor.dimensions),
                        OFFSET(tensor.sizes),
                        OFFSET(tensor.type),
                        OFFSET(tensor.keys),
                        OFFSET(type.size),
                        OFFSET(type.name),
                        OFFSET(comms.group),
                        OFFSET(comms.rank),
                        OFFSET(comms.group_size),
                        OFFSET(comms.name),
                        OFFSET(comms.in_count),
                        OFFSET(comms.out_count),
                        OFFSET(comms.type),
                        OFFSET(comms.in_splits),
                        OFFSET(comms.out_splits),
                        OFFSET(comms.ranks)};
  return unnoticed_shifts(offsets, [&] {
    return bind_records(symbols, library) == nullptr && bind_inputs(symbols, library) == nullptr &&
           bind_collectives(symbols, library) == nullptr;
  });
}

extern "C" const char* shift_python_offsets(int minor) {
  python::Layout layout = *std::ranges::find(python::kLayouts, minor, &python::Layout::minor);
  const Offsets offsets{OFFSET(thread.frame),      OFFSET(frame.outer),    OFFSET(frame.code),
                        OFFSET(frame.instruction), OFFSET(code.file),      OFFSET(code.name),
                        OFFSET(code.first_line),   OFFSET(code.line_table)};
  return unnoticed_shifts(offsets, [&] {
    const python::CheckedFrames frames(*python::Api::find(), layout);
    return frames.verdict() == python::CheckedFrames::Verdict::Sound;
  });
}

extern "C" void relabel_torch(void* libtorch, const char* version) {
  std::map<std::string, std::string>& (*build_options)() = nullptr;
  torch::Symbols(libtorch).find(build_options, "_ZN6caffe215GetBuildOptionsB5cxx11Ev");
  build_options().at("TORCH_VERSION") = version;
}

}  // namespace gputape
