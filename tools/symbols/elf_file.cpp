#include "tools/symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gputape {

std::optional<ElfFile> ElfFile::open(const std::string& path) {
  // The path comes from a recording, and opening a pipe or a device could wait or do harm.
  if (struct stat status; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  elf_version(EV_CURRENT);
  ElfFile file(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
  const bool is_read = elf_kind(file.get()) == ELF_K_ELF && elf_cntl(file.get(), ELF_C_FDREAD) == 0;
  close(descriptor);
  if (!is_read) return {};
  return file;
}

std::string ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(get(), &id);
  if (size <= 0) return {};
  const auto* const bytes = static_cast<const uint8_t*>(id);
  return fmt::format("{:02x}", fmt::join(bytes, bytes + size, ""));
}

RangeTable<const char*> ElfFile::functions() const {
  std::vector<RangeTable<const char*>::Range> functions;
  // A table lists its local symbols first, so of a function's names an exported one counts.
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)) {
      continue;
    }
    Elf_Data* const symbols = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
          symbol.st_size == 0) {
        continue;
      }
      const char* const name = elf_strptr(get(), header.sh_link, symbol.st_name);
      if (name == nullptr || *name == '\0') continue;
      functions.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name});
    }
  }
  return RangeTable<const char*>(std::move(functions));
}

}  // namespace gputape
