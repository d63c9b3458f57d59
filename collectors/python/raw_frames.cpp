#include "collectors/python/raw_frames.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <stdexcept>

#include "collectors/python/layouts.hpp"
#include "common/wide_text.hpp"

namespace gputape::python {
namespace {

using Table = std::span<const uint8_t>;

const Layout& layout_for(const Api& api) {
  const std::string_view full = api.version();
  const std::string version(full.substr(0, full.find(' ')));
  const auto* found = std::ranges::find_if(kLayouts, [&](const Layout& layout) {
    return version.starts_with("3." + std::to_string(layout.minor) + ".");
  });
  const bool is_free_threaded = full.find("free-threading") != std::string_view::npos;
  if (found == std::end(kLayouts) || is_free_threaded) {
    throw std::runtime_error("gputape knows CPython 3." + std::to_string(kLayouts[0].minor) +
                             " to 3." + std::to_string(std::rbegin(kLayouts)->minor) +
                             " with a GIL, but not " + (is_free_threaded ? "free-threaded " : "") +
                             version + "; use one of those, or a newer gputape");
  }
  if (field_at<size_t>(api.code_type, kBasicSizeOfType) != found->code.size ||
      field_at<size_t>(api.text_type, kBasicSizeOfType) != found->text.size) {
    throw std::runtime_error("this build of Python " + version +
                             " differs from the release; use a released build");
  }
  return *found;
}

// Before 3.12 code objects have no version, so we count how often an address has been freed.
std::array<std::atomic<uint32_t>, 4096> times_freed;
std::atomic<void (*)(Object*)> free_code{nullptr};

std::atomic<uint32_t>& times_freed_at(const Object* code) {
  return times_freed[reinterpret_cast<uintptr_t>(code) / 16 % times_freed.size()];
}

void count_freed_code(const Api& api) {
  using Free = void (*)(Object*);
  const std::atomic_ref slot(
      *reinterpret_cast<Free*>(reinterpret_cast<char*>(api.code_type) + kDeallocOfType));
  if (Free none = nullptr; !free_code.compare_exchange_strong(none, slot)) return;
  slot = [](Object* code) {
    ++times_freed_at(code);
    free_code.load()(code);
  };
}

bool is_mapped(const void* pointer) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  unsigned char is_resident = 0;
  return address % 8 == 0 &&
         mincore(reinterpret_cast<void*>(address / page * page), 1, &is_resident) == 0;
}

// Pairs of a length in bytes and a change of line, in which -128 means no line.
int64_t line_in_3_10(Table table, int64_t line, int32_t instruction) {
  int64_t end = 0;
  for (size_t at = 0; at + 1 < table.size() && end <= int64_t{instruction} * 2; at += 2) {
    end += table[at];
    if (const auto change = static_cast<int8_t>(table[at + 1]); change != INT8_MIN) line += change;
  }
  return line;
}

int64_t signed_varint(Table bytes) {
  uint64_t number = 0;
  for (size_t at = 0; at < bytes.size() && at < 10; ++at) {
    number |= uint64_t{bytes[at] & 63U} << (6 * at);
    if ((bytes[at] & 64) == 0) break;
  }
  const auto size = static_cast<int64_t>(number >> 1);
  return (number & 1) != 0 ? -size : size;
}

// An entry starts with 1FFFFLLL: its form, and its instructions less one.
int64_t line_from_3_11(Table table, int64_t line, int32_t instruction) {
  int64_t end = 0;
  for (size_t at = 0; at < table.size() && end <= instruction; ++at) {
    if ((table[at] & 128) == 0) continue;
    const int form = table[at] >> 3 & 15;
    end += (table[at] & 7) + 1;
    if (form == 13 || form == 14) line += signed_varint(table.subspan(at + 1));
    if (form == 11 || form == 12) line += form - 10;
  }
  return line;
}

}  // namespace

RawFrames::RawFrames(const Api& api) : api_(api), at_(layout_for(api)) {}

void RawFrames::track_versions() const {
  if (at_.code.version == 0) count_freed_code(api_);
}

Object* RawFrames::receiver(const RawFrame& raw) const {
  Object* const first = first_argument(raw);
  if (first == nullptr || type_of(first) != api_.tuple_type) return first;
  // PyTuple_GetItem needs the GIL only to raise an error.
  return field_at<size_t>(first, kSizeOfObject) == 0 ? nullptr : api_.tuple_item(first, 0);
}

const void* RawFrames::innermost() const {
  // As Python shuts down, it frees the states of threads that are still running.
  const void* const thread = api_.is_initialized() != 0 ? api_.this_thread_state() : nullptr;
  const void* const frame =
      thread == nullptr ? nullptr : field_at<const void*>(thread, at_.thread.frame);
  if (frame == nullptr || at_.thread.has_cframe == 0) return frame;
  return field_at<const void*>(frame, at_.thread.frame_in_cframe);
}

RawFrames::Verdict RawFrames::reach_verdict() const {
  const Verdict verdict = judge_innermost();
  if (verdict != Verdict::Unknown) verdict_ = verdict;
  return verdict;
}

// It follows no pointer that leads nowhere.
RawFrames::Verdict RawFrames::judge_innermost() const {
  const void* const thread = api_.is_initialized() != 0 ? api_.this_thread_state() : nullptr;
  const void* const first =
      thread == nullptr ? nullptr : field_at<const void*>(thread, at_.thread.frame);
  if (first == nullptr) return Verdict::Unknown;
  if (!is_mapped(first)) return Verdict::Unsound;
  const void* const frame = innermost();
  if (frame == nullptr) return Verdict::Unknown;
  if (!is_mapped(frame)) return Verdict::Unsound;
  if (at_.frame.owner != 0 &&
      field_at<uint8_t>(frame, at_.frame.owner) >= at_.frame.first_shim_owner)
    return Verdict::Unknown;
  const auto is_a = [](const Object* object, const Object* type) {
    return is_mapped(object) && type_of(object) == type;
  };
  const Object* const code = untagged(frame, at_.frame.code);
  const auto* const outer = field_at<const void*>(frame, at_.frame.outer);
  const bool is_sound =
      is_a(code, api_.code_type) && is_a(untagged(code, at_.code.file), api_.text_type) &&
      is_a(untagged(code, at_.code.name), api_.text_type) &&
      is_mapped(untagged(code, at_.code.line_table)) && (outer == nullptr || is_mapped(outer));
  return is_sound ? Verdict::Sound : Verdict::Unsound;
}

uint32_t RawFrames::version_of(const Object* code) const {
  return at_.code.version != 0 ? field_at<uint32_t>(code, at_.code.version)
                               : times_freed_at(code).load(std::memory_order_relaxed);
}

uint64_t RawFrames::line_of(const RawFrame& raw) const {
  const Object* const bytes = untagged(raw.code, at_.code.line_table);
  const Table table(reinterpret_cast<const uint8_t*>(bytes) + kDataOfBytes,
                    field_at<size_t>(bytes, kSizeOfObject));
  const auto find = at_.minor == 10 ? line_in_3_10 : line_from_3_11;
  return std::max<int64_t>(
      0, find(table, field_at<int32_t>(raw.code, at_.code.first_line), raw.instruction));
}

std::string RawFrames::text_at(const Object* code, size_t offset) const {
  const auto* const text = field_at<const char*>(code, offset);
  const auto state = field_at<uint8_t>(text, kStateOfText);
  const auto length = field_at<size_t>(text, kSizeOfObject);
  if ((state & at_.text.compact_bit) == 0) return "?";  // A subclass of str.
  if ((state & at_.text.ascii_bit) != 0) return {text + at_.text.ascii_data, length};
  const size_t width = state / at_.text.kind_unit % 8;
  std::wstring wide(length, L'\0');
  for (size_t index = 0; index < length && width <= sizeof(wchar_t); ++index)
    std::memcpy(&wide[index], text + at_.text.other_data + index * width, width);
  return to_utf8(wide);
}

}  // namespace gputape::python
