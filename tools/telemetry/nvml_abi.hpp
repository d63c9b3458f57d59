// The part of nvml.h that is used, since NVIDIA's wheels for building leave it out. A test compares
// it with the header.
#pragma once

#include <array>
#include <cstdint>

namespace gputape::nvml {

using Result = int;
constexpr Result kSuccess = 0;
constexpr Result kNotSupported = 3;
constexpr Result kTimeout = 10;
constexpr Result kGpuIsLost = 15;

using Device = struct DeviceHandle*;
using EventSet = struct EventSetHandle*;
using GpmSample = struct GpmSampleHandle*;

constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kGpuSensor = 0;
constexpr int kCorrected = 0;
constexpr int kUncorrected = 1;
constexpr int kSinceDriverLoad = 0;

constexpr uint64_t kDoubleBitEccEvent = 2;
constexpr uint64_t kXidEvent = 8;

struct Event {
  Device device;
  uint64_t type;
  uint64_t data;
  uint32_t gpu_instance;
  uint32_t compute_instance;
};

struct Memory {
  uint32_t version = sizeof(Memory) | 2U << 24;
  uint64_t total = 0;
  uint64_t reserved = 0;
  uint64_t free = 0;
  uint64_t used = 0;
};

// All four are nanoseconds. The last three have CUDA 13's numbers. In 12.9 those are settings of
// power smoothing, so a value counts only if it has the type of a time.
constexpr uint32_t kPowerCapField = 74;
constexpr uint32_t kSoftwareThermalField = 269;
constexpr uint32_t kHardwareThermalField = 270;
constexpr uint32_t kPowerBrakeField = 271;
constexpr int kUnsignedLongLong = 3;

struct FieldValue {
  uint32_t id = 0;
  uint32_t scope = 0;
  int64_t timestamp = 0;
  int64_t latency = 0;
  int type = 0;
  Result result = kNotSupported;
  uint64_t value = 0;
};

constexpr uint32_t kSmMetric = 2;
constexpr uint32_t kTensorMetric = 5;
constexpr uint32_t kDramMetric = 10;
constexpr uint32_t kNvlinkReceivedMetric = 60;
constexpr uint32_t kNvlinkSentMetric = 61;

struct GpmSupport {
  uint32_t version = 1;
  uint32_t is_supported = 0;
};

struct GpmMetric {
  uint32_t id = 0;
  Result result = kNotSupported;
  double value = 0;
  std::array<const char*, 3> names{};
};

struct GpmMetrics {
  uint32_t version = 1;
  uint32_t count = 0;
  GpmSample first = nullptr;
  GpmSample second = nullptr;
  // The array has grown from release to release under one version, so this one has room to spare.
  std::array<GpmMetric, 1024> metrics{};
};

}  // namespace gputape::nvml
