#pragma once

#include <libelf.h>

#include <memory>
#include <optional>
#include <string>

#include "tools/symbols/range_table.hpp"

namespace gputape {

// A binary or a debug file, mapped. It holds no file descriptor.
class ElfFile {
 public:
  // Nothing, unless it is a regular file in ELF.
  static std::optional<ElfFile> open(const std::string& path);

  [[nodiscard]] Elf* get() const { return elf_.get(); }
  // In hex. Empty if it has none.
  [[nodiscard]] std::string build_id() const;
  // Their symbols, which last as long as the file.
  [[nodiscard]] RangeTable<const char*> functions() const;

 private:
  explicit ElfFile(Elf* elf) : elf_(elf, elf_end) {}

  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
};

}  // namespace gputape
