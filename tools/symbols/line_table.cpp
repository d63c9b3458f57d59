#include "tools/symbols/line_table.hpp"

#include <dwarf.h>

namespace gputape {
namespace {

// Code that the linker dropped is left at address 0 or 1, where it would cover real code.
void each_range(Dwarf_Die* entry, auto use) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
    if (start > 1 && start < end) use(start, end);
  }
}

bool covers(Dwarf_Die* entry, uint64_t address) {
  bool found = false;
  each_range(entry, [&](uint64_t start, uint64_t end) {
    found = found || (address >= start && address < end);
  });
  return found;
}

// Not dwarf_addrdie, which needs the .debug_aranges that Clang leaves out.
RangeTable<Dwarf_Die> units_of(Dwarf* dwarf) {
  std::vector<RangeTable<Dwarf_Die>::Range> units;
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       dwarf != nullptr &&
       dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;) {
    each_range(&entry, [&](uint64_t start, uint64_t end) { units.push_back({start, end, entry}); });
  }
  return RangeTable<Dwarf_Die>(std::move(units));
}

// Not dwarf_getscopes, which misses lambdas: GCC nests them in a function with other addresses.
std::optional<Dwarf_Die> function_at(Dwarf_Die* unit, uint64_t address) {
  struct Search {
    uint64_t address;
    std::optional<Dwarf_Die> found{};
  } search{address};
  dwarf_getfuncs(
      unit,
      [](Dwarf_Die* function, void* data) -> int {
        Search& search = *static_cast<Search*>(data);
        if (!covers(function, search.address)) return DWARF_CB_OK;
        search.found = *function;
        return DWARF_CB_ABORT;
      },
      &search, 0);
  return search.found;
}

std::optional<Dwarf_Die> outermost_inlined_call(Dwarf_Die scope, uint64_t address) {
  for (int status = dwarf_child(&scope, &scope); status == 0;) {
    if (!covers(&scope, address)) {
      status = dwarf_siblingof(&scope, &scope);
    } else if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
      return scope;
    } else {
      status = dwarf_child(&scope, &scope);
    }
  }
  return {};
}

std::optional<SourceLine> if_known(const char* file, uint64_t line) {
  if (file == nullptr || line == 0) return {};
  return SourceLine{file, line};
}

std::optional<SourceLine> line_of_call(Dwarf_Die* unit, Dwarf_Die* call) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
    return {};
  }
  return if_known(dwarf_filesrc(files, file, nullptr, nullptr), line);
}

}  // namespace

LineTable::LineTable(Elf* elf)
    : dwarf_(dwarf_begin_elf(elf, DWARF_C_READ, nullptr), dwarf_end),
      units_(units_of(dwarf_.get())) {}

std::optional<SourceLine> LineTable::find(uint64_t address) {
  const Dwarf_Die* const found = units_.find(address);
  if (found == nullptr) return {};
  Dwarf_Die unit = *found;
  const auto function = function_at(&unit, address);
  if (!function) return {};
  if (auto call = outermost_inlined_call(*function, address)) return line_of_call(&unit, &*call);
  Dwarf_Line* const row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (dwarf_lineno(row, &line) != 0) return {};
  return if_known(dwarf_linesrc(row, nullptr, nullptr), std::max(line, 0));
}

}  // namespace gputape
