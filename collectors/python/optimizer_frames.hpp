#pragma once

// Finds the optimizer whose step() the calling thread is in, from its frames. PyTorch's step hooks
// would be simpler, but torch.compile breaks its graph at one, and fails under fullgraph=True.

#include "collectors/python/layout_check.hpp"

namespace gputape::python {

// As the range that PyTorch puts around step() begins or ends. Null if none is found.
const Object* optimizer_around_range(const CheckedFrames& frames);

// As a compiled region begins. Null unless the region is an optimizer's step().
const Object* optimizer_around_region(const CheckedFrames& frames);

// As a part of step() begins. Dynamo compiles no region for the whole of a fused step().
const Object* optimizer_further_out(const CheckedFrames& frames);

}  // namespace gputape::python
