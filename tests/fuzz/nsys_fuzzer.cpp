// Input: the rows of an export of Nsight Systems, one to a line: a letter for the table, then
// values after commas. Mutating a database itself would mostly try SQLite.

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "common/split.hpp"
#include "tests/fuzz/importing.hpp"

namespace gputape::fuzz {
namespace {

#define OF_WORK "start,end,deviceId,contextId,streamId,correlationId,globalPid,graphNodeId,"

constexpr auto kTables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"StringIds", "id,value"},
    {"TARGET_INFO_SESSION_START_TIME", "utcEpochNs"},
    {"PROCESSES", "globalPid,name"},
    {"ThreadNames", "globalTid,nameId"},
    {"TARGET_INFO_CUDA_DEVICE", "pid,gpuId,cudaId"},
    {"TARGET_INFO_GPU", "id,cuDevice,name,totalMemory,smCount,threadsPerWarp,maxWarpsPerSm"},
    {"CUPTI_ACTIVITY_KIND_KERNEL", OF_WORK "mangledName,demangledName,gridX,blockX"},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", OF_WORK "graphId"},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", OF_WORK "bytes,copyKind,srcKind,dstKind,srcDeviceId"},
    {"CUPTI_ACTIVITY_KIND_MEMSET", OF_WORK "bytes,memKind"},
    {"CUPTI_ACTIVITY_KIND_RUNTIME",
     "start,end,eventClass,globalTid,correlationId,nameId,returnValue"},
    {"CUPTI_ACTIVITY_KIND_CUDA_EVENT", "globalPid,correlationId,contextId,streamId,eventId"},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
     "globalPid,correlationId,contextId,streamId,eventId,start,end"},
    {"CUPTI_ACTIVITY_KIND_OVERHEAD", "start,end,globalTid,nameId"},
    {"NVTX_EVENTS", "start,end,eventType,globalTid,text,textId,domainId,endGlobalTid"},
    {"TARGET_INFO_GPU_METRICS", "typeId,metricId,metricName"},
    {"GPU_METRICS", "typeId,metricId,timestamp,value"},
});

// What is no whole number is text, and what is empty or absent is null.
void insert(sqlite3* database, std::string_view line) {
  const auto& [table, columns] = kTables[static_cast<uint8_t>(line.front() - 'a') % kTables.size()];
  std::string places = "?";
  for (auto commas = std::ranges::count(columns, ','); commas != 0; --commas) places += ",?";
  const std::string create = fmt::format("CREATE TABLE IF NOT EXISTS {} ({})", table, columns);
  const std::string sql = fmt::format("INSERT INTO {} VALUES ({})", table, places);
  sqlite3_stmt* statement = nullptr;
  require(sqlite3_exec(database, create.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK &&
              sqlite3_prepare_v2(database, sql.c_str(), -1, &statement, nullptr) == SQLITE_OK,
          "a row can be made");
  for (int column = 0; const std::string_view value : split(line)) {
    int64_t number = 0;
    if (column++ == 0 || value.empty()) continue;
    const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
    error == std::errc() && end == value.end()
        ? sqlite3_bind_int64(statement, column - 1, number)
        : sqlite3_bind_text(statement, column - 1, value.data(), static_cast<int>(value.size()),
                            SQLITE_STATIC);
  }
  require(sqlite3_step(statement) == SQLITE_DONE, "a row can be stored");
  sqlite3_finalize(statement);
}

void check(const std::string& text) {
  const testing::TemporaryFolder folder;
  const std::string path = folder.path() + "/export.sqlite";
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  sqlite3_exec(database, "PRAGMA synchronous = OFF; BEGIN", nullptr, nullptr, nullptr);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) insert(database, line);
  }
  sqlite3_exec(database, "COMMIT", nullptr, nullptr, nullptr);
  sqlite3_close(database);
  check_import_of(path);
}

}  // namespace
}  // namespace gputape::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gputape::fuzz::check(std::string(data, data + size));
  return 0;
}
