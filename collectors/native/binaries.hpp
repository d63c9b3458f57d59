#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gputape::native {

// The program or a library, as it is loaded.
struct Binary {
  [[nodiscard]] bool holds(uintptr_t address) const { return address >= start && address < end; }
  // Absolute, where /proc allows.
  const std::string& path();

  uintptr_t start = 0;
  uintptr_t end = 0;
  uintptr_t bias = 0;     // What the loader added to its addresses.
  std::string loaded_as;  // Empty for the program, and relative if it was opened so.
  std::string build_id;   // In hex. Empty if it has none.
  size_t segments_hash = 0;
  std::string mapped_file;
  bool was_unwound = false;
};

// The binaries in this process. For one thread at a time.
class Binaries {
 public:
  // Cheap, unless a library was loaded or unloaded since the last call.
  void refresh();
  // Changes whenever the list does.
  [[nodiscard]] uint64_t generation() const { return generation_; }

  // The one with the call that returns to this address, or null.
  Binary* find(uintptr_t return_address);

  void note_unwound(std::span<const uintptr_t> stack);
  // Whether a binary from a stack so noted has ever been unloaded.
  [[nodiscard]] bool has_lost_unwound() const { return has_lost_unwound_; }

 private:
  std::vector<Binary> binaries_;  // By address.
  uint64_t generation_ = 0;
  bool has_lost_unwound_ = false;
};

}  // namespace gputape::native
