#include <algorithm>
#include <optional>

#include "common/file_names.hpp"
#include "tools/import/nsys/tables.hpp"

namespace gputape::nsys {
namespace {

void store_thread_names(Database& database, Processes& processes) {
  for (Rows rows = database.select("ThreadNames", {"globalTid", "nameId"}); rows.next();) {
    ProcessWriter* process = processes.find(rows.number(0));
    const uint32_t thread = thread_in(rows.number(0));
    if (process != nullptr && process->threads.contains(thread))
      process->thread_names.try_emplace(thread, database.string(rows.number(1)));
  }
  for (ProcessWriter& process : processes.all()) {
    for (const auto& [thread, name] : process.thread_names) process.store(ThreadName{thread, name});
  }
  processes.end_table();
}

// The id of a GPU in the export can differ from its number in the process.
void add_devices(Database& database, const ProcessWriter& process, segment::BlockEncoder& facts) {
  std::map<uint32_t, uint32_t> number_of_gpu;
  for (Rows rows = database.select("TARGET_INFO_CUDA_DEVICE", {"pid", "gpuId", "cudaId"});
       rows.next();) {
    if (rows.id(0) == thread_in(process.key)) number_of_gpu[rows.id(1)] = rows.id(2);
  }
  for (Rows rows =
           database.select("TARGET_INFO_GPU",
                           {"id", "cuDevice?", "name?", "totalMemory?", "computeMajor?",
                            "computeMinor?", "smCount?", "threadsPerWarp?", "maxThreadsPerBlock?",
                            "maxWarpsPerSm?", "maxRegistersPerBlock?", "maxRegistersPerSm?",
                            "maxShmemPerBlock?", "maxShmemPerBlockOptin?", "maxShmemPerSm?"});
       rows.next();) {
    const auto known = number_of_gpu.find(rows.id(0));
    if (known == number_of_gpu.end() && !number_of_gpu.empty()) continue;
    const bool goes_by_id = process.key == Processes::kOfMachine || rows.is_null(1);
    const uint32_t number =
        known != number_of_gpu.end() ? known->second : rows.id(goes_by_id ? 0 : 1);
    if (!process.devices.contains(number)) continue;
    facts.add(Device{number,
                     rows.text(2),
                     static_cast<uint64_t>(rows.number(3)),
                     rows.id(4),
                     rows.id(5),
                     rows.id(6),
                     rows.id(7),
                     rows.id(8),
                     rows.id(9) * rows.id(7),
                     rows.id(10),
                     rows.id(11),
                     rows.id(12),
                     rows.id(13),
                     rows.id(14),
                     {}});
  }
}

}  // namespace

// Nothing is taken of the environment, the user, the host or the programs' arguments and output.
std::vector<TraceSummary> read_facts(Database& database, Processes& processes,
                                     const std::string& origin) {
  store_thread_names(database, processes);
  std::map<int64_t, std::string> commands = {{Processes::kOfMachine, "GPU metrics"}};
  for (Rows rows = database.select("PROCESSES", {"globalPid", "name?"}); rows.next();) {
    const std::string_view name = rows.text(1);
    commands.try_emplace(rows.number(0) >> 24, base_name(name.substr(0, name.find(' '))));
  }
  std::vector<TraceSummary> summaries;
  for (const ProcessWriter& writer : processes.all()) {
    Process process;
    process.command = commands[writer.key];
    process.pid = thread_in(writer.key);
    process.started = std::max<Nanoseconds>(writer.earliest, 1);
    process.wall_offset = processes.wall_offset();
    process.writer_version = GPUTAPE_VERSION;
    process.imported_from = origin;
    const auto facts_with = [&](std::optional<End> end) {
      segment::BlockEncoder facts;
      facts.add(process);
      add_devices(database, writer, facts);
      for (const auto& [id, device] : writer.device_of_context) facts.add(Context{id, device});
      if (end) facts.add(*end);
      return facts.seal({});
    };
    summaries.push_back({facts_with({}),
                         facts_with(End{EndKind::Imported, 0}),
                         {},
                         process.pid,
                         kNoRank,
                         process.started + process.wall_offset,
                         writer.records,
                         {}});
  }
  return summaries;
}

}  // namespace gputape::nsys
