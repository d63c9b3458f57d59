#pragma once

// What only Python can tell of PyTorch. These use its stable C API, and so suit any version.

namespace gputape::python {

// Calls back once, with the GIL, near the end of `import torch`. Safe before Python has started.
// It takes an audit hook, which stays and slows each audited event a little.
void watch_for_torch_import(void (*on_imported)());

// With the GIL. Calls back after each optimizer's step, also a compiled one, unless it lies within
// another's. False if PyTorch has no such hooks yet.
bool hook_optimizers(void (*on_step)(const void* optimizer));

}  // namespace gputape::python
