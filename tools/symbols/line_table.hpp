#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string_view>

#include "tools/symbols/range_table.hpp"

namespace gputape {

struct SourceLine {
  std::string_view file;
  uint64_t line = 0;
};

// A file's DWARF, if it has any.
class LineTable {
 public:
  explicit LineTable(Elf* elf);

  // A line of the function whose symbol covers the address: for inlined code, that of the call.
  std::optional<SourceLine> find(uint64_t address);

 private:
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  RangeTable<Dwarf_Die> units_;
};

}  // namespace gputape
