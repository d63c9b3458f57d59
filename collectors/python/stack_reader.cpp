#include "collectors/python/stack_reader.hpp"

#include <stdexcept>
#include <unordered_map>

#include "collectors/core/per_thread.hpp"

namespace gputape::python {
namespace {

// Of a deeper stack, the outer part is left out.
constexpr size_t kDeepestStack = 256;
constexpr size_t kMostKnownStacks = 16384;

uint64_t mixed(uint64_t hash, uint64_t value) {
  const auto product = static_cast<unsigned __int128>(hash ^ value) * 0x9e3779b97f4a7c15;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace

struct StackReader::Known {
  FrameId line = 0;
  int32_t module_call = -1;    // Its place in the stack.
  bool is_in_replica = false;  // On a thread of nn.DataParallel's.
};

struct StackReader::Cache {
  std::array<RawFrame, kDeepestStack> stack;
  std::unordered_map<uint64_t, Known> by_hash;
};

StackReader::StackReader(const Api& api, FrameTable& frames)
    : frames_(frames),
      raw_(api),
      versions_(api, raw_.layout()),
      modules_(api, frames, [this] { return modules_on_stack(); }) {}

Origin StackReader::read(TraceSet wanted, Origin outer, bool may_take_gil) {
  const bool wants_line = wanted.has(Traced::Python);
  if (const auto verdict = raw_.verdict(); verdict != CheckedFrames::Verdict::Sound) {
    if (verdict == CheckedFrames::Verdict::Unknown || has_complained_.exchange(true)) return {};
    throw std::runtime_error(raw_.mismatch());
  }
  Cache& cache = PerThread<Cache>::get();
  size_t depth = 0;
  uint64_t hash = mixed(wants_line ? 1 : 2, uint64_t{outer.python} << 2);
  raw_.for_each([&](const RawFrame& raw) {
    const uint64_t place =
        uint64_t{versions_.of(raw.code)} << 32 | static_cast<uint32_t>(raw.instruction);
    hash = mixed(hash, reinterpret_cast<uintptr_t>(raw.code) + place * 0xd6e8feb86659fd93);
    cache.stack[depth++] = raw;
    return depth < kDeepestStack;
  });

  auto known = cache.by_hash.find(hash);
  if (known == cache.by_hash.end()) {
    if (cache.by_hash.size() == kMostKnownStacks) cache.by_hash.clear();
    known =
        cache.by_hash.emplace(hash, examine({cache.stack.data(), depth}, wants_line, outer.python))
            .first;
  }
  const auto [line, module_call, is_in_replica] = known->second;
  if (!wanted.has(Traced::Modules)) return {line};
  Object* const module = module_call >= 0 ? raw_.first_argument(cache.stack[module_call]) : nullptr;
  if (module == nullptr) return {line, outer.module};
  return {line, is_in_replica ? modules_.frame_of_replica(module, may_take_gil)
                              : modules_.frame_of(module)};
}

StackReader::Known StackReader::examine(std::span<const RawFrame> stack, bool wants_line,
                                        FrameId outer) {
  Known known{.line = wants_line ? outer : 0};
  for (size_t index = stack.size(); index-- > 0;) {
    const RawFrame& raw = stack[index];
    if (is_module_call(raw)) known.module_call = static_cast<int32_t>(index);
    if (raw_.name_of(raw.code) == "_worker" &&
        raw_.file_of(raw.code).ends_with("nn/parallel/parallel_apply.py"))
      known.is_in_replica = true;
    if (!wants_line) continue;
    known.line = frames_.add(known.line, FrameKind::Python, raw_.name_of(raw.code),
                             raw_.file_of(raw.code), raw_.line_of(raw));
    wants_line = known.line != 0;
  }
  return known;
}

// Not _call_impl, whose `self` is in a cell.
bool StackReader::is_module_call(const RawFrame& raw) const {
  return raw_.name_of(raw.code) == "_wrapped_call_impl" &&
         raw_.file_of(raw.code).ends_with("nn/modules/module.py");
}

std::vector<Object*> StackReader::modules_on_stack() const {
  std::vector<Object*> modules;
  raw_.for_each([&](const RawFrame& raw) {
    if (is_module_call(raw) && raw_.first_argument(raw) != nullptr)
      modules.push_back(raw_.first_argument(raw));
    return true;
  });
  return modules;
}

}  // namespace gputape::python
