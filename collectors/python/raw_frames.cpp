#include "collectors/python/raw_frames.hpp"

#include <cstring>
#include <span>

#include "collectors/python/line_table.hpp"
#include "common/wide_text.hpp"

namespace gputape::python {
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

uint64_t RawFrames::line_of(const RawFrame& raw) const {
  const Object* const bytes = untagged(raw.code, at_.code.line_table);
  const std::span table(reinterpret_cast<const uint8_t*>(bytes) + kDataOfBytes,
                        field_at<size_t>(bytes, kSizeOfObject));
  return line_in(table, at_.minor, field_at<int32_t>(raw.code, at_.code.first_line),
                 raw.instruction);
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
