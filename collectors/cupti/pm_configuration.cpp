#include "collectors/cupti/pm_configuration.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "common/device_counters.hpp"
#include "common/split.hpp"

namespace gputape::cupti {
namespace {

// They fit one pass on GA100, GH100 and GB100. Plain sm__warps_active would make two on GA100.
constexpr auto kOwnSet = std::to_array<std::string_view>({
    kSmActiveMetric,
    kTensorActiveMetric,
    kDramReadMetric,
    kDramWriteMetric,
    "gr__cycles_active.avg.pct_of_peak_sustained_elapsed",
    "sm__warps_active_realtime.avg.pct_of_peak_sustained_elapsed",
    "gpc__cycles_elapsed.avg.per_second",
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    "nvlrx__bytes.sum",
    "nvltx__bytes.sum",
    "pcie__read_bytes.sum",
    "pcie__write_bytes.sum",
});
// What is left if a chip needs two passes for all.
constexpr size_t kEssentialMetrics = 4;

}  // namespace

PmConfiguration::PmConfiguration(const PmApi& api, const std::string& chip,
                                 const uint8_t* availability, std::string_view wanted)
    : api_(api) {
  try {
    make_host(chip, availability);
    for (const std::string_view name : split(wanted)) {
      if (!name.empty()) metrics.emplace_back(name);
    }
    if (wanted.empty()) choose_own_set();
    size_t passes = make_image();
    if (passes != 1 && wanted.empty() && metrics.size() > kEssentialMetrics) {
      metrics.resize(kEssentialMetrics);
      free_host();
      make_host(chip, availability);
      passes = make_image();
    }
    if (passes != 1) {
      throw std::runtime_error("the metrics need " + std::to_string(passes) + " passes on " + chip +
                               ", and sampling has one; list fewer in CUPTI_PM_SAMPLING_METRICS");
    }
  } catch (...) {
    free_host();
    throw;
  }
}

void PmConfiguration::make_host(const std::string& chip, const uint8_t* availability) {
  auto host = PM_PARAMETERS(Profiler_Host_Initialize);
  // The headers of 13.2 add a field, and CUPTI 12.9 refuses any size but its own.
  host.structSize = offsetof(decltype(host), pHostObject) + sizeof(void*);
  host.profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING;
  host.pChipName = chip.c_str();
  host.pCounterAvailabilityImage = availability;
  if (const CUptiResult result = api_.make_host.attempt(host); result != CUPTI_SUCCESS) {
    throw std::runtime_error(api_.library.path + " cannot sample a " + chip + " (error " +
                             std::to_string(result) +
                             "); use a later CUPTI, with its libnvperf_host.so beside it");
  }
  host_ = host.pHostObject;
}

void PmConfiguration::free_host() {
  auto host = PM_PARAMETERS(Profiler_Host_Deinitialize);
  host.pHostObject = std::exchange(host_, nullptr);
  if (host.pHostObject != nullptr) api_.free_host.attempt(host);
}

void PmConfiguration::choose_own_set() {
  std::vector<std::string> known;
  for (const CUpti_MetricType type :
       {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    auto bases = PM_PARAMETERS(Profiler_Host_GetBaseMetrics);
    bases.pHostObject = host_;
    bases.metricType = type;
    api_.base_metrics(bases);
    known.insert(known.end(), bases.ppMetricNames, bases.ppMetricNames + bases.numMetrics);
  }
  for (const std::string_view metric : kOwnSet) {
    if (std::ranges::find(known, metric.substr(0, metric.find('.'))) != known.end())
      metrics.emplace_back(metric);
  }
}

// Gives the number of passes.
size_t PmConfiguration::make_image() {
  metric_names.clear();
  for (const std::string& metric : metrics) metric_names.push_back(metric.c_str());
  auto added = PM_PARAMETERS(Profiler_Host_ConfigAddMetrics);
  added.pHostObject = host_;
  added.ppMetricNames = metric_names.data();
  added.numMetrics = metric_names.size();
  if (api_.add_metrics.attempt(added) != CUPTI_SUCCESS) {
    throw std::runtime_error(
        "this GPU does not have each of the metrics; give whole names, such as "
        "sm__cycles_active.avg, in CUPTI_PM_SAMPLING_METRICS");
  }
  auto size = PM_PARAMETERS(Profiler_Host_GetConfigImageSize);
  size.pHostObject = host_;
  api_.image_size(size);
  image.resize(size.configImageSize);
  auto made = PM_PARAMETERS(Profiler_Host_GetConfigImage);
  made.pHostObject = host_;
  made.configImageSize = image.size();
  made.pConfigImage = image.data();
  api_.image(made);
  auto passes = PM_PARAMETERS(Profiler_Host_GetNumOfPasses);
  passes.configImageSize = image.size();
  passes.pConfigImage = image.data();
  api_.passes(passes);
  return passes.numOfPasses;
}

std::vector<double> PmConfiguration::evaluate(std::span<const uint8_t> counter_data,
                                              size_t sample) {
  std::vector<double> values(metrics.size());
  auto wanted = PM_PARAMETERS(Profiler_Host_EvaluateToGpuValues);
  wanted.pHostObject = host_;
  wanted.pCounterDataImage = counter_data.data();
  wanted.counterDataImageSize = counter_data.size();
  wanted.rangeIndex = sample;
  wanted.ppMetricNames = metric_names.data();
  wanted.numMetrics = metric_names.size();
  wanted.pMetricValues = values.data();
  api_.evaluate(wanted);
  return values;
}

}  // namespace gputape::cupti
