#include "collectors/native/binaries.hpp"

#include <link.h>

#include <algorithm>
#include <string_view>

#include "collectors/native/build_id.hpp"
#include "common/proc.hpp"

namespace gputape::native {
namespace {

using Segment = ElfW(Phdr);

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
