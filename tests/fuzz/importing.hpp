#pragma once

#include <cstring>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/unit/temporary_folder.hpp"
#include "tools/import/formats.hpp"
#include "tools/model/join.hpp"

namespace gputape::fuzz {

// The file must be refused by its name, or give a recording that reads without a flaw.
inline void check_import_of(const std::string& path) {
  const testing::TemporaryFolder run;
  try {
    import_file(path, run.path());
  } catch (const std::runtime_error& error) {
    return require(std::strstr(error.what(), path.c_str()) != nullptr, "a refusal names the file");
  }
  const Recording recording = Recording::open({run.path()});
  require(recording.flaws.empty(), "an import has whole files");
  for (const ReadStats& stats : count_records(recording))
    require(stats.flaws.empty(), "an import has whole blocks");
}

}  // namespace gputape::fuzz
