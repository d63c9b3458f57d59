#include "tools/import/nsys/import_export.hpp"

#include <fmt/format.h>

#include <array>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "tools/import/nsys/tables.hpp"
#include "tools/io/byte_source.hpp"
#include "writers/segment/segment_writer.hpp"

namespace gputape::nsys {
namespace {

constexpr std::array<std::string_view, 1> kExtensions = {".sqlite"};

}  // namespace

const Importer kExportImporter = {
    [](std::string_view opening) { return opening.starts_with("SQLite format 3"); },
    [](const std::string& path, const std::string& run_folder) {
      return import_export(path, path, run_folder);
    },
    kExtensions};

ImportedTrace import_export(const std::string& path, const std::string& origin,
                            const std::string& run_folder) {
  try {
    Database database(path);
    if (!database.has("StringIds")) {
      throw NotATrace(origin +
                      " is an SQLite database, but no export of Nsight Systems: it has no table "
                      "StringIds; give one that nsys export -t sqlite has made");
    }
    BlockSpool spool(run_folder);
    Processes processes(database, spool);
    read_gpu_work(database, processes);
    read_calls(database, processes);
    read_gpu_metrics(database, processes);
    read_nvtx(database, processes);
    const std::vector<TraceSummary> summaries = read_facts(database, processes, origin);
    if (summaries.empty()) {
      throw NotATrace(origin +
                      " has no CUDA or NVTX events and no GPU metrics; give a capture that was "
                      "made with nsys profile -t cuda,nvtx");
    }
    return write_process_folders(origin, summaries, spool, run_folder,
                                 segment::kDefaultSegmentSize);
  } catch (const BadInput& error) {
    throw std::runtime_error(fmt::format("{} {}", origin, error.what()));
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("{}; choose another output folder", error.what()));
  }
}

}  // namespace gputape::nsys
