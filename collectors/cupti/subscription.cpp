#include "collectors/cupti/subscription.hpp"

#include <dlfcn.h>

#include <array>
#include <stdexcept>

#include "collectors/cupti/versions.hpp"
#include "common/loaded_library.hpp"

namespace gputape::cupti {

int loaded_driver_version() {
  const std::string path = loaded_library("libcuda");
  void* driver = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) {
    throw std::runtime_error("no NVIDIA driver is loaded; install it, and check nvidia-smi");
  }
  return driver_version(driver);
}

void require_fit(const Api& api, int driver) {
  // CUPTI gives the same errors for a driver that is too old as for a missing GPU.
  if (driver != 0 && driver / 1000 < api.cuda_major()) {
    throw std::runtime_error("the driver (CUDA " + cuda_version_text(driver) + ") is too old for " +
                             api.path + "; update the driver, or use CUDA " +
                             std::to_string(driver / 1000) + " and its CUPTI");
  }
}

CUpti_SubscriberHandle subscribe(const Api& api, int driver, CUpti_CallbackFunc callback) {
  require_fit(api, driver);
  CUpti_SubscriberHandle subscriber = nullptr;
  std::array<char, 128> holder{};
  Api::SubscriberNames names{sizeof names, "gputape", holder.data(), holder.size() - 1};
  const CUptiResult result = api.subscribe_named != nullptr
                                 ? api.subscribe_named(&subscriber, callback, nullptr, &names)
                                 : api.subscribe(&subscriber, callback, nullptr);
  switch (result) {
    case CUPTI_SUCCESS:
      return subscriber;
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      throw std::runtime_error(std::string("CUPTI is held by another tool (") +
                               (holder[0] != '\0'
                                    ? holder.data()
                                    : "such as nsys, ncu, cuda-gdb or a profiler in the program") +
                               "); run without that tool");
    case CUPTI_ERROR_NOT_INITIALIZED:
    case CUPTI_ERROR_UNKNOWN:
      throw std::runtime_error("CUPTI finds no usable GPU (" + api.result_name(result) +
                               "); check nvidia-smi, and that the driver (CUDA " +
                               cuda_version_text(driver) + ") is new enough for " + api.path);
    default:
      throw std::runtime_error("CUPTI does not start (" + api.result_name(result) +
                               "); check that this GPU and this user may be traced");
  }
}

}  // namespace gputape::cupti
