// Input: a file of any format, such as gzip, which is recognised and imported.

#include "tests/fuzz/importing.hpp"
#include "tools/import/nsys/import_report.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace gputape;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  // A report goes to nsys, which is not ours to fuzz.
  if (nsys::kReportImporter.recognises(bytes)) return 0;
  const testing::TemporaryFolder folder;
  fuzz::check_import_of(folder.write("trace", bytes));
  return 0;
}
