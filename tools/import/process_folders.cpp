#include "tools/import/process_folders.hpp"

#include <fmt/format.h>

#include <deque>
#include <filesystem>
#include <optional>
#include <system_error>

#include "writers/segment/folders.hpp"
#include "writers/segment/segment_writer.hpp"

namespace gputape {

ImportedTrace write_process_folders(const std::string& path,
                                    std::span<const TraceSummary> summaries, BlockSpool& spool,
                                    const std::string& run_folder, uint64_t segment_size) {
  ImportedTrace imported;
  try {
    std::deque<segment::SegmentWriter> writers;
    for (const TraceSummary& summary : summaries) {
      imported.processes.push_back(
          {segment::make_process_folder(run_folder, summary.host, summary.pid, summary.started),
           summary.rank});
      writers.emplace_back(imported.processes.back().folder).write_facts(summary.opening_facts);
      imported.records += summary.records;
      for (const std::string& warning : summary.warnings)
        imported.warnings.push_back(fmt::format("{}: {}", path, warning));
    }
    spool.rewind();
    std::vector<bool> has_data(writers.size());
    while (std::optional<segment::SealedBlock> block = spool.read()) {
      const size_t index = block->header.process;
      if (has_data[index] && writers[index].segment_size() >= segment_size)
        writers[index].finish_segment();
      writers[index].write_data(std::move(*block));
      has_data[index] = true;
    }
    for (size_t index = 0; index < writers.size(); ++index)
      writers[index].write_facts(summaries[index].closing_facts);
  } catch (const std::system_error&) {
    std::error_code ignored;
    for (const ImportedTrace::Process& process : imported.processes)
      std::filesystem::remove_all(process.folder, ignored);
    throw;
  }
  return imported;
}

}  // namespace gputape
