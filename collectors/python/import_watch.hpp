#pragma once

namespace gputape::python {

// Calls back once, with the GIL, near the end of `import torch`. Safe before Python has started.
// It takes an audit hook, which stays and slows each audited event a little.
void watch_for_torch_import(void (*on_imported)());

}  // namespace gputape::python
