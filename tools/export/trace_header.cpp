#include "tools/export/trace_header.hpp"

#include <algorithm>
#include "tools/export/distributed_info.hpp"
#include "tools/recording/stored_args.hpp"

namespace gputape {
namespace {

Value properties_of(const Device& device) {
  return Members{{"id", device.id},
                 {"name", device.name.view},
                 {"totalGlobalMem", device.memory},
                 {"computeMajor", device.compute_major},
                 {"computeMinor", device.compute_minor},
                 {"maxThreadsPerBlock", device.threads_per_block},
                 {"maxThreadsPerMultiprocessor", device.threads_per_multiprocessor},
                 {"regsPerBlock", device.registers_per_block},
                 {"warpSize", device.warp_size},
                 {"sharedMemPerBlock", device.shared_per_block},
                 {"numSms", device.multiprocessors},
                 {"regsPerMultiprocessor", device.registers_per_multiprocessor},
                 {"sharedMemPerBlockOptin", device.shared_per_block_opt_in},
                 {"sharedMemPerMultiprocessor", device.shared_per_multiprocessor}};
}

// HolisticTraceAnalysis takes the first "rank" in the file, so distributedInfo leads.
void add_keys_of_only_process(const ProcessRecording& recording, Members& keys) {
  const Process& process = recording.info;
  add_stored_args(process.trace_args.view, keys);
  std::erase_if(keys, [](const Member& member) {
    const auto own = {"schemaVersion", "displayTimeUnit",  "baseTimeNanoseconds",
                      "traceEvents",   "deviceProperties", "host_name"};
    return std::ranges::find(own, member.key) != own.end();
  });
  const auto others = std::stable_partition(keys.begin(), keys.end(), [](const Member& member) {
    return member.key == "distributedInfo";
  });
  if (others == keys.begin() && process.rank != kNoRank) {
    keys.insert(keys.begin(), {"distributedInfo", distributed_info(recording)});
  }
  if (!process.host.view.empty()) keys.push_back({"host_name", process.host.view});
}

void use_monotonic_clock(const Recording& recording, TraceHeader& header) {
  const auto is_timed = [](const ProcessRecording& process) {
    return !process.blocks.empty() && process.blocks.front().header.sealed.monotonic > 0;
  };
  const auto process = std::ranges::find_if(recording.processes, is_timed);
  if (process == recording.processes.end())
    throw std::runtime_error(
        "--clock monotonic: the recording has no monotonic times; an import never has");
  const BlockEntry& block = process->blocks.front();
  header.base_time -=
      process->unix_time(block.header.sealed.recording, block) - block.header.sealed.monotonic;
  header.is_monotonic = true;
}

}  // namespace

TraceHeader header_of(const Recording& recording, bool is_monotonic) {
  TraceHeader header{recording.base_time, {}, false};
  Members& keys = header.metadata;
  if (recording.processes.size() == 1) add_keys_of_only_process(recording.processes.front(), keys);

  std::map<uint32_t, Device> devices;
  Process versions;
  for (const ProcessRecording& process : recording.processes) {
    devices.insert(process.devices.begin(), process.devices.end());
    if (versions.cupti_version == 0) versions = process.info;
  }
  List properties;
  for (const auto& [id, device] : devices) properties.push_back(properties_of(device));
  keys.push_back({"deviceProperties", std::move(properties)});
  for (const auto& [key, version] : {std::pair{"cupti_version", versions.cupti_version},
                                     std::pair{"cuda_runtime_version", versions.runtime_version},
                                     std::pair{"cuda_driver_version", versions.driver_version}}) {
    if (version != 0) keys.push_back({key, version});
  }
  if (is_monotonic) use_monotonic_clock(recording, header);
  return header;
}

}  // namespace gputape
