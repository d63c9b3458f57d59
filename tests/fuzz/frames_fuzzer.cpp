// Input: a byte that chooses the version of Python, and then changes to the memory of a thread that
// is two calls deep, such as the sampler may meet while that thread runs on.

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "collectors/python/layouts.hpp"
#include "collectors/python/remote_frames.hpp"
#include "tests/fuzz/fuzz_target.hpp"

namespace gputape::fuzz {
namespace {

using namespace python;

// The memory is a file, so an address is an offset. Each object has one slot.
enum Slot : uint8_t {
  Thread = 1,
  CFrame,
  Inner,
  Outer,
  Code,
  File,
  Name,
  LineTable,
  CodeType,
  TextType,
  BytesType,
  SlotCount
};
constexpr size_t kSlotSize = 512;
constexpr uintptr_t address(Slot slot) { return slot * kSlotSize; }
Object* object_in(Slot slot) { return reinterpret_cast<Object*>(address(slot)); }

class Memory {
 public:
  explicit Memory(const Layout& at) : at_(at) {
    put(Thread, at.thread.frame, address(at.thread.has_cframe != 0 ? CFrame : Inner));
    put(CFrame, at.thread.frame_in_cframe, address(Inner));
    put(Inner, at.frame.outer, address(Outer));
    for (const Slot frame : {Inner, Outer}) {
      put(frame, at.frame.code, address(Code));
      if (at.frame.owner != 0) put(frame, at.frame.instruction, address(Code) + at.code.size);
    }
    put(Code, kTypeOfObject, address(CodeType));
    put(Code, at.code.file, address(File));
    put(Code, at.code.name, address(Name));
    put(Code, at.code.line_table, address(LineTable));
    put(Code, at.code.first_line, int32_t{7});
    put_text(File, "train.py");
    put_text(Name, "step");
    // One instruction, on the first line.
    put(LineTable, kTypeOfObject, address(BytesType));
    put(LineTable, kSizeOfObject, size_t{2});
    put(LineTable, kDataOfBytes, static_cast<uint8_t>(at.minor == 10 ? 2 : 0x80));
  }

  void change(std::string_view& input) {
    const auto slot = static_cast<Slot>(take<uint8_t>(input) % CodeType);
    const auto offset = take<uint8_t>(input);
    const auto how = take<uint8_t>(input);
    if (how < SlotCount) return put(slot, offset & ~size_t{7}, address(static_cast<Slot>(how)));
    how % 2 == 0 ? put(slot, offset, take<uint8_t>(input))
                 : put(slot, offset & ~size_t{7}, take<uint64_t>(input));
  }

  void write_to(int file) const {
    require(pwrite(file, bytes_.data(), bytes_.size(), 0) == std::ssize(bytes_), "it is written");
  }

 private:
  void put(Slot slot, size_t offset, auto value) {
    std::memcpy(&bytes_[address(slot) + offset], &value, sizeof value);
  }
  void put_text(Slot slot, std::string_view text) {
    put(slot, kTypeOfObject, address(TextType));
    put(slot, kSizeOfObject, text.size());
    put(slot, kStateOfText, static_cast<uint8_t>(at_.text.compact_bit | at_.text.ascii_bit));
    text.copy(&bytes_[address(slot) + at_.text.ascii_data], text.size());
  }

  const Layout& at_;
  std::string bytes_ = std::string(address(SlotCount), '\0');
};

void check(std::string_view input) {
  static const int kFile = memfd_create("python", MFD_CLOEXEC);
  const Layout& layout = kLayouts[take<uint8_t>(input) % std::size(kLayouts)];
  Api api{};
  api.code_type = object_in(CodeType);
  api.text_type = object_in(TextType);
  api.bytes_type = object_in(BytesType);
  RemoteFrames frames(api, layout, RemoteMemory(kFile));
  const void* const thread = object_in(Thread);

  Memory memory(layout);
  memory.write_to(kFile);
  require(frames.stack_of(thread) == "train.py(7): step;train.py(7): step",
          "a sound stack is read");

  while (!input.empty()) memory.change(input);
  memory.write_to(kFile);
  // The first reader still has the code object as it was.
  for (RemoteFrames reader : {frames, RemoteFrames(api, layout, RemoteMemory(kFile))}) {
    const std::string stack = reader.stack_of(thread);
    require(stack.size() < 2'000'000, "a stack is bounded, though its frames form a loop");
    require(reader.stack_of(thread) == stack, "a remembered code object gives the same");
    const uint64_t position = reader.position_of(thread);
    require(reader.position_of(thread) == position, "a thread that stands still has one position");
  }
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gputape::fuzz::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
