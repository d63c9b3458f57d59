#include "collectors/python/layout_check.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>

#include "collectors/python/layouts.hpp"

namespace gputape::python {
namespace {

std::string version_of_python(const Api& api) {
  const std::string_view full = api.version();
  return std::string(full.substr(0, full.find(' ')));
}

const Layout* known_layout(const Api& api) {
  const auto* found = std::ranges::find_if(kLayouts, [&](const Layout& layout) {
    return version_of_python(api).starts_with("3." + std::to_string(layout.minor) + ".");
  });
  return found == std::end(kLayouts) ? nullptr : found;
}

std::string unknown_version(const std::string& which) {
  return "gputape knows CPython 3." + std::to_string(kLayouts[0].minor) + " to 3." +
         std::to_string(std::rbegin(kLayouts)->minor) + " with a GIL, but not " + which +
         "; use one of those, or a newer gputape";
}

std::string mismatch_in(const Api& api, const std::string& part) {
  const std::string version = version_of_python(api);
  if (known_layout(api) != nullptr) {
    return "this build of Python " + version + " differs from the release in " + part +
           "; use a released build";
  }
  return unknown_version(version + ", which differs from 3." +
                         std::to_string(std::rbegin(kLayouts)->minor) + " in " + part);
}

// The kernel reads the signal set before it refuses the operation, so nothing changes. Unlike
// mincore, this sees through guard pages and reserved address space.
bool is_readable(const void* object, size_t size) {
  const int saved = errno;
  const auto can_read = [](uintptr_t word) {
    return syscall(SYS_rt_sigprocmask, -1, word, nullptr, sizeof word) == 0 || errno != EFAULT;
  };
  const auto address = reinterpret_cast<uintptr_t>(object);
  const bool answer = address != 0 && address % 8 == 0 && can_read(address) &&
                      can_read(address + ((size - 1) & ~size_t{7}));
  errno = saved;
  return answer;
}

bool is_a(const Object* object, const Object* type, size_t size) {
  return is_readable(object, size) && type_of(object) == type;
}

}  // namespace

// Api::find() refuses what is older than the table, so an unknown version is nearest to its last.
const Layout& layout_for(const Api& api) {
  if (api.is_free_threaded())
    throw std::runtime_error(unknown_version("free-threaded " + version_of_python(api)));
  const Layout* const known = known_layout(api);
  const Layout& layout = known != nullptr ? *known : *std::rbegin(kLayouts);
  const auto size_of = [](const Object* type) { return field_at<size_t>(type, kBasicSizeOfType); };
  if (size_of(api.code_type) != layout.code.size || size_of(api.text_type) != layout.text.size ||
      size_of(api.frame_type) != layout.frame.object_size) {
    throw std::runtime_error(mismatch_in(api, "the sizes of its objects"));
  }
  return layout;
}

CheckedFrames::Verdict CheckedFrames::reach_verdict() const {
  const Verdict verdict = judge_stack();
  if (verdict != Verdict::Unknown) verdict_ = verdict;
  return verdict;
}

std::string CheckedFrames::mismatch() const { return mismatch_in(api_, "its frames"); }

// It follows no pointer that leads nowhere.
CheckedFrames::Verdict CheckedFrames::judge_stack() const {
  constexpr int kMostFrames = 64;
  constexpr int kMostHiddenInARow = 8;
  const void* const thread = api_.is_initialized() != 0 ? api_.this_thread_state() : nullptr;
  const void* const first =
      thread == nullptr ? nullptr : field_at<const void*>(thread, at_.thread.frame);
  if (first == nullptr) return Verdict::Unknown;
  if (!is_readable(first, at_.thread.frame_in_cframe + sizeof first)) return Verdict::Unsound;
  Verdict verdict = Verdict::Unknown;
  const void* frame = innermost();
  for (int depth = 0, hidden = 0; frame != nullptr && depth < kMostFrames; ++depth) {
    if (!is_readable(frame, at_.frame.locals)) return Verdict::Unsound;
    if (!is_shim(frame) && !is_a(untagged(frame, at_.frame.code), api_.code_type, at_.code.size))
      return Verdict::Unsound;
    if (RawFrame raw{}; read(frame, raw)) {
      if (!is_sound(raw)) return Verdict::Unsound;
      verdict = Verdict::Sound;
      hidden = 0;
    } else if (++hidden > kMostHiddenInARow) {
      return Verdict::Unsound;
    }
    frame = field_at<const void*>(frame, at_.frame.outer);
  }
  return verdict;
}

// Python's own reading of the line table confirms the offsets and the format of ours.
bool CheckedFrames::is_sound(const RawFrame& raw) const {
  const auto is_text = [&](size_t offset) {
    const Object* const text = untagged(raw.code, offset);
    // A file's name can be of a subclass of str.
    return is_readable(text, at_.text.ascii_data) && is_readable(type_of(text), kFlagsOfType + 8) &&
           (field_at<uint64_t>(type_of(text), kFlagsOfType) & kIsTextFlag) != 0;
  };
  if (!is_text(at_.code.file) || !is_text(at_.code.name) ||
      !is_a(untagged(raw.code, at_.code.line_table), api_.bytes_type, kDataOfBytes)) {
    return false;
  }
  // From 3.11 the size of a code object is its count of instructions.
  if (at_.minor != 10 && raw.instruction >= field_at<int64_t>(raw.code, kSizeOfObject))
    return false;
  if (raw.instruction < 0) return raw.instruction == -1;
  const int line = api_.line_at(raw.code, raw.instruction * 2);
  return line < 0 || static_cast<uint64_t>(line) == line_of(raw);
}

}  // namespace gputape::python
