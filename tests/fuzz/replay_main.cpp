// Stands in for libFuzzer in a normal build: runs a target once on each file in the folders given.

#include <filesystem>
#include <iostream>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/unit/temporary_folder.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): std::terminate reports it and fails the test.
int main(int argc, char** argv) {
  size_t inputs = 0;
  for (int index = 1; index < argc; ++index) {
    for (const auto& file : std::filesystem::directory_iterator(argv[index])) {
      std::cerr << file.path().string() << '\n';
      const std::string bytes = gputape::testing::read_file(file.path());
      LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
      ++inputs;
    }
  }
  gputape::fuzz::require(inputs != 0, "there are inputs");
}
