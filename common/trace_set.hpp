#pragma once

#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gputape {

// The names of --trace, with those that are on by default first.
enum class Traced : uint8_t {
  Kernel,
  Memcpy,
  Memset,
  Api,
  Sync,
  Overhead,
  Nvtx,
  Steps,
  Ops,
  Samples,
  Gc,
  Compile,
  Memory,
  ApiAll,
  Alloc,
  Shapes,
  Python,
  Modules,
  Native,
  MemoryEvents,
  Telemetry,
  Counters,
};

class TraceSet {
 public:
  constexpr TraceSet() = default;
  constexpr TraceSet(std::initializer_list<Traced> members) {
    for (const Traced member : members) bits_ |= bit(member);
  }

  static TraceSet defaults();
  // Names, or +name and -name to change the default. Throws std::invalid_argument.
  static TraceSet parse(std::string_view list);

  // The list with this name among the defaults that it changes. One that names all is left alone.
  static std::string with_default(std::string_view name, std::string_view list);

  [[nodiscard]] bool has(Traced what) const { return (bits_ & bit(what)) != 0; }
  [[nodiscard]] bool has_any(TraceSet others) const { return (bits_ & others.bits_) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  [[nodiscard]] bool needs_cupti() const;
  // With what its members cannot do without.
  [[nodiscard]] TraceSet completed() const;
  [[nodiscard]] std::string names() const;

  TraceSet& operator|=(TraceSet others) {
    bits_ |= others.bits_;
    return *this;
  }
  friend TraceSet operator|(TraceSet one, TraceSet other) { return one |= other; }
  friend TraceSet operator&(TraceSet one, TraceSet other) {
    one.bits_ &= other.bits_;
    return one;
  }
  friend TraceSet operator-(TraceSet one, TraceSet other) {
    one.bits_ &= ~other.bits_;
    return one;
  }
  bool operator==(const TraceSet&) const = default;

 private:
  static constexpr uint32_t bit(Traced what) { return uint32_t{1} << static_cast<int>(what); }

  uint32_t bits_ = 0;
};

constexpr TraceSet kFromGpu = {Traced::Kernel, Traced::Memcpy,   Traced::Memset,
                               Traced::Sync,   Traced::Overhead, Traced::Alloc};
// Only CUPTI's records of contexts say which GPUs these are wanted of.
constexpr TraceSet kOfDevice = {Traced::Telemetry, Traced::Counters};
constexpr TraceSet kPythonStacks = {Traced::Python, Traced::Modules};
constexpr TraceSet kAllStacks = {Traced::Python, Traced::Modules, Traced::Native};

}  // namespace gputape
