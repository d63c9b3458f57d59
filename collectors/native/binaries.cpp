#include "collectors/native/binaries.hpp"

#include <link.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string_view>

namespace gputape::native {
namespace {

using Segment = ElfW(Phdr);

std::string hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

std::string build_id_in(std::string_view notes, size_t alignment) {
  const auto padded = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (ElfW(Nhdr) note; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const size_t value = padded(sizeof note + note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID &&
        notes.substr(sizeof note, note.n_namesz) == std::string_view("GNU\0", 4)) {
      return hex(notes.substr(value, note.n_descsz));
    }
    notes.remove_prefix(std::min(padded(value + note.n_descsz), notes.size()));
  }
  return {};
}

// patchelf, which wheels have been through, can leave a note's header pointing at no memory.
bool is_readable(const Segment& part, std::span<const Segment> segments) {
  return std::ranges::any_of(segments, [&](const Segment& whole) {
    return whole.p_type == PT_LOAD && (whole.p_flags & PF_R) != 0 &&
           part.p_vaddr >= whole.p_vaddr &&
           part.p_vaddr + part.p_filesz <= whole.p_vaddr + whole.p_filesz;
  });
}

Binary binary_from(const dl_phdr_info& info) {
  const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
  Binary binary;
  binary.start = UINTPTR_MAX;
  binary.bias = info.dlpi_addr;
  binary.loaded_as = info.dlpi_name;
  binary.segments_hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(segments.data()), segments.size_bytes()});
  for (const Segment& segment : segments) {
    const uintptr_t start = binary.bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) {
      binary.start = std::min(binary.start, start);
      binary.end = std::max(binary.end, start + segment.p_memsz);
    } else if (segment.p_type == PT_NOTE && binary.build_id.empty() &&
               is_readable(segment, segments)) {
      binary.build_id = build_id_in({reinterpret_cast<const char*>(start), segment.p_filesz},
                                    segment.p_align == 8 ? 8 : 4);
    }
  }
  return binary;
}

bool are_same(const Binary& a, const Binary& b) {
  return a.start == b.start && a.segments_hash == b.segments_hash && a.build_id == b.build_id &&
         a.loaded_as == b.loaded_as;
}

// Empty if there is none, or no /proc.
std::string file_mapped_at(uintptr_t address) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   std::fclose);
  std::string line(8192, '\0');
  while (maps != nullptr && std::fgets(line.data(), line.size(), maps.get()) != nullptr) {
    char* rest = nullptr;
    if (address < std::strtoumax(line.data(), &rest, 16) || *rest != '-' ||
        address >= std::strtoumax(rest + 1, &rest, 16)) {
      continue;
    }
    std::string_view path = rest + std::strcspn(rest, "/");
    for (const std::string_view suffix : {"\n", " (deleted)"}) {
      if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
    }
    return std::string(path);
  }
  return {};
}

uint64_t generation_of(const dl_phdr_info& info) { return info.dlpi_adds + info.dlpi_subs; }

}  // namespace

const std::string& Binary::path() {
  if (loaded_as.starts_with('/')) return loaded_as;
  if (mapped_file.empty()) mapped_file = file_mapped_at(start);
  return mapped_file.empty() ? loaded_as : mapped_file;
}

void Binaries::refresh() {
  struct Scan {
    uint64_t known_generation;
    uint64_t generation = 0;
    std::vector<Binary> binaries{};
  } scan{generation_};
  // glibc releases its lock if the callback throws.
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        Scan& scan = *static_cast<Scan*>(data);
        scan.generation = generation_of(*info);
        if (scan.generation == scan.known_generation) return 1;
        scan.binaries.push_back(binary_from(*info));
        return 0;
      },
      &scan);
  if (scan.generation == generation_) return;

  std::ranges::sort(scan.binaries, {}, &Binary::start);
  for (Binary& old : binaries_) {
    const auto now = std::ranges::lower_bound(scan.binaries, old.start, {}, &Binary::start);
    if (now != scan.binaries.end() && are_same(*now, old)) {
      *now = std::move(old);
    } else if (old.was_unwound) {
      has_lost_unwound_ = true;
    }
  }
  binaries_ = std::move(scan.binaries);
  generation_ = scan.generation;
}

Binary* Binaries::find(uintptr_t return_address) {
  const uintptr_t call = return_address - 1;
  const auto next = std::ranges::upper_bound(binaries_, call, {}, &Binary::start);
  return next != binaries_.begin() && next[-1].holds(call) ? &next[-1] : nullptr;
}

void Binaries::note_unwound(std::span<const uintptr_t> stack) {
  for (const uintptr_t address : stack) {
    if (Binary* binary = find(address)) binary->was_unwound = true;
  }
}

}  // namespace gputape::native
