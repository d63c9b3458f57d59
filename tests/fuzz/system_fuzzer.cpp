// Input: bytes that the library takes from the system. They are read as each file of /proc that it
// parses, as a binary's notes, as a library's name and as a reply of dynolog's.

#include <unistd.h>

#include <string>

#include "collectors/cupti/versions.hpp"
#include "collectors/native/build_id.hpp"
#include "collectors/python/thread_probe.hpp"
#include "common/proc.hpp"
#include "inject/triggers/dynolog_messages.hpp"
#include "tests/fuzz/fuzz_target.hpp"
#include "tests/unit/temporary_folder.hpp"

namespace gputape::fuzz {
namespace {

void check_status(std::string_view bytes) {
  require(status_in(bytes).has_value() == (bytes.find(") ") != std::string_view::npos),
          "a line with a name has a status");
  const ProcessStatus status =
      status_in("7 (" + std::string(bytes) + ") T 5 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 3 0 99 0")
          .value_or(ProcessStatus());
  require(
      status.is_stopped && status.parent == 5 && status.threads == 3 && status.start_ticks == 99,
      "a process may have any name");
}

void check_files(std::string_view bytes) {
  static const testing::TemporaryFolder kFolder;
  static const bool kIsLinked = symlink("maps", (kFolder.path() + "/schedstat").c_str()) == 0 &&
                                symlink("maps", (kFolder.path() + "/syscall").c_str()) == 0;
  require(kIsLinked, "one file stands for all");
  // Some file systems flush a file that is written over.
  std::filesystem::remove(kFolder.path() + "/maps");
  const std::string maps = kFolder.write("maps", bytes);
  const std::string path = file_mapped_at(0x1000, maps.c_str());
  require(path.empty() || (path.starts_with('/') && bytes.find(path) != std::string_view::npos),
          "a mapped file is an absolute path in the list");

  python::ThreadProbe probe(kFolder.path());
  require(probe.take_time_waited() == 0, "a count that stands still gives no wait");
  const python::ThreadProbe::Activity activity = probe.activity();
  require(activity.futex == 0 || activity.state == ThreadState::Sleeping, "a futex is slept on");
}

void check_notes(std::string_view bytes) {
  for (const size_t alignment : {4, 8}) {
    const std::string id = native::build_id_in(bytes, alignment);
    require(id.empty() || to_hex(bytes).find(id) != std::string::npos, "an id lies in its notes");
  }
}

void check_library_name(std::string_view bytes) {
  require(cupti::major_in_name(bytes) == 0 || bytes.find(".so.") != std::string_view::npos,
          "only a versioned name has a version");
}

void check_reply(std::string_view bytes) {
  const std::string config = dynolog::config_in(std::string(bytes));
  require(config.empty() || (bytes.ends_with(config) && take<uint64_t>(bytes) == config.size()),
          "a config is as long as its header says");
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace gputape::fuzz;
  for (const auto check : {check_status, check_files, check_notes, check_library_name, check_reply})
    check({reinterpret_cast<const char*>(data), size});
  return 0;
}
