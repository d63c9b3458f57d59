#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "collectors/python/api.hpp"

namespace gputape::python {

// Looks through Python's objects for nn.Modules and their children. It needs the GIL.
class ModuleWalk {
 public:
  using Paths = std::unordered_map<Object*, std::string>;
  using RootName = std::function<std::string(Object* root, bool has_children)>;

  // `on_stack` gives the modules that the calling thread is in, since gc.freeze() hides the others.
  ModuleWalk(const Api& api, std::function<std::vector<Object*>()> on_stack)
      : api_(api), on_stack_(std::move(on_stack)) {}

  // Borrowed from the module's __dict__, or null.
  [[nodiscard]] Object* member_of(Object* module, const char* name) const;
  // All except nn.DataParallel's replicas.
  [[nodiscard]] std::vector<Owned> all_modules() const;
  // The caller gets a reference to each key.
  [[nodiscard]] Paths paths_of(const std::vector<Owned>& modules, const RootName& root_name) const;

 private:
  void for_each_child(Object* module, const auto& use) const;

  const Api& api_;
  const std::function<std::vector<Object*>()> on_stack_;
};

}  // namespace gputape::python
