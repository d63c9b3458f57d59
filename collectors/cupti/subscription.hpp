#pragma once

#include "collectors/cupti/api.hpp"

namespace gputape::cupti {

// The CUDA version of the driver that is loaded, or 0 if it does not tell. Throws if none is: then
// CUPTI 13.2 overflows the stack at the first call.
int loaded_driver_version();

// Throws std::runtime_error, with cause and remedy, unless the driver can run that CUPTI.
void require_fit(const Api& api, int driver);

// Throws std::runtime_error with cause and remedy. After that, make no other CUPTI call.
CUpti_SubscriberHandle subscribe(const Api& api, int driver, CUpti_CallbackFunc callback);

}  // namespace gputape::cupti
