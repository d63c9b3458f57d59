#include "collectors/cupti/pm_sampler.hpp"

#include <utility>

#include "common/clock.hpp"

namespace gputape::cupti {
namespace {

// In nanoseconds, or in cycles of a clock of about 1 GHz.
constexpr uint64_t kInterval = 1'000'000;
// On the GPU. Kineto's has this size too.
constexpr size_t kHardwareBufferSize = size_t{64} << 20;
// One is reported to take about 18 KB.
constexpr uint32_t kSamplesPerDecode = 128;
constexpr int kMostDecodesPerRead = 64;
constexpr uint64_t kOldestSample = 3600 * kSecond;

}  // namespace

// cuptiProfilerDeInitialize is never called, since a second call is reported to crash, and the job
// may make one of its own.
PmSampler::PmSampler(const PmApi& api, uint32_t device, std::string_view metrics)
    : api_(api), device_(device) {
  auto profiler = PM_PARAMETERS(Profiler_Initialize);
  api.initialize(profiler);
  auto chip = PM_PARAMETERS(Device_GetChipName);
  chip.deviceIndex = device;
  api.chip_name(chip);
  const std::string name = chip.pChipName;
  counts_cycles_ = name == "GA100" || name.starts_with("TU");
  auto available = PM_PARAMETERS(PmSampling_GetCounterAvailability);
  available.deviceIndex = device;
  api.availability(available);
  std::vector<uint8_t> availability(available.counterAvailabilityImageSize);
  available.pCounterAvailabilityImage = availability.data();
  api.availability(available);
  configuration_ = std::make_unique<PmConfiguration>(api, name, availability.data(), metrics);
}

void PmSampler::start() {
  auto enabled = PM_PARAMETERS(PmSampling_Enable);
  enabled.deviceIndex = device_;
  api_.enable(enabled);
  sampling_ = enabled.pPmSamplingObject;

  auto config = PM_PARAMETERS(PmSampling_SetConfig);
  config.pPmSamplingObject = sampling_;
  config.configSize = configuration_->image.size();
  config.pConfig = configuration_->image.data();
  config.hardwareBufferSize = kHardwareBufferSize;
  config.samplingInterval = kInterval;
  config.triggerMode = counts_cycles_ ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                      : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL;
  api_.set_config(config);

  auto size = PM_PARAMETERS(PmSampling_GetCounterDataSize);
  size.pPmSamplingObject = sampling_;
  size.pMetricNames = configuration_->metric_names.data();
  size.numMetrics = configuration_->metric_names.size();
  size.maxSamples = kSamplesPerDecode;
  api_.data_size(size);
  data_.resize(size.counterDataSize);
  clear_data();

  auto started = PM_PARAMETERS(PmSampling_Start);
  started.pPmSamplingObject = sampling_;
  api_.start(started);
  awaits_first_ = true;
}

void PmSampler::clear_data() {
  auto data = PM_PARAMETERS(PmSampling_CounterDataImage_Initialize);
  data.pPmSamplingObject = sampling_;
  data.counterDataSize = data_.size();
  data.pCounterData = data_.data();
  api_.clear_data(data);
}

bool PmSampler::read(const OnSample& on_sample) {
  bool is_whole = true;
  for (int decodes = 0; decodes < kMostDecodesPerRead; ++decodes) {
    auto decoded = PM_PARAMETERS(PmSampling_DecodeData);
    decoded.pPmSamplingObject = sampling_;
    decoded.pCounterDataImage = data_.data();
    decoded.counterDataImageSize = data_.size();
    const CUptiResult result = api_.decode.attempt(decoded);
    if (result == CUPTI_ERROR_OUT_OF_MEMORY || decoded.overflow != 0) {
      is_whole = false;
    } else {
      check_pm_result("cuptiPmSamplingDecodeData", result);
    }
    give_samples(on_sample);
    clear_data();
    if (decoded.decodeStopReason != CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL) break;
  }
  return is_whole;
}

// NVIDIA's guide says to discard the first. Others are reported to start at 0 or at a stale time.
void PmSampler::give_samples(const OnSample& on_sample) {
  auto data = PM_PARAMETERS(PmSampling_GetCounterDataInfo);
  data.pCounterDataImage = data_.data();
  data.counterDataImageSize = data_.size();
  api_.data_info(data);
  const auto now = static_cast<uint64_t>(read_clock(CLOCK_REALTIME));
  for (size_t index = 0; index < data.numCompletedSamples; ++index) {
    auto sample = PM_PARAMETERS(PmSampling_CounterData_GetSampleInfo);
    sample.pPmSamplingObject = sampling_;
    sample.pCounterDataImage = data_.data();
    sample.counterDataImageSize = data_.size();
    sample.sampleIndex = index;
    api_.sample_info(sample);
    const uint64_t start = sample.startTimestamp;
    const uint64_t end = sample.endTimestamp;
    if (std::exchange(awaits_first_, false)) continue;
    if (start >= end || start < now - kOldestSample || end > now + kSecond) {
      ++left_out_;
      continue;
    }
    on_sample({static_cast<Nanoseconds>(start), static_cast<Nanoseconds>(end)},
              configuration_->evaluate(data_, index));
  }
}

bool PmSampler::stop(const OnSample& on_sample) {
  auto stopped = PM_PARAMETERS(PmSampling_Stop);
  stopped.pPmSamplingObject = sampling_;
  api_.stop(stopped);
  const bool is_whole = read(on_sample);
  disable();
  return is_whole;
}

void PmSampler::disable() {
  auto disabled = PM_PARAMETERS(PmSampling_Disable);
  disabled.pPmSamplingObject = std::exchange(sampling_, nullptr);
  if (disabled.pPmSamplingObject != nullptr) api_.disable.attempt(disabled);
  data_ = {};
}

}  // namespace gputape::cupti
