#pragma once

#include <elf.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

#include "common/hex.hpp"

namespace gputape::native {

// In hex, from the bytes of a PT_NOTE segment. Empty if they have none.
inline std::string build_id_in(std::string_view notes, size_t alignment) {
  const auto padded = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (ElfW(Nhdr) note; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const size_t value = padded(sizeof note + note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID &&
        notes.substr(sizeof note, note.n_namesz) == std::string_view("GNU\0", 4)) {
      return to_hex(notes.substr(value, note.n_descsz));
    }
    notes.remove_prefix(std::min(padded(value + note.n_descsz), notes.size()));
  }
  return {};
}

}  // namespace gputape::native
