#pragma once

// Who launched something. Many events share each part, and a sink may use its memo.

#include <memory>
#include <string>
#include <vector>
#include "tools/io/memo.hpp"
#include "tools/model/collective.hpp"
#include "tools/recording/steps.hpp"

namespace gputape {

struct Operator {
  static std::shared_ptr<const Operator> named(std::string_view name, std::string_view args = {});

  std::string name;
  bool is_compiled_region = false;
  // A matrix product, convolution or attention whose operations can be counted from its inputs.
  bool is_product = false;
  std::string inputs;  // Its args as JSON, if they have its shapes.
  Memo memo;
};

// A place in the program. What is unknown is empty.
struct Site {
  std::string module;          // "Model.layers.2.attn.q"
  std::string line;            // "model.py:88": the innermost that is the user's.
  std::string python_stack{};  // Innermost first, with semicolons between the frames.
  std::string native_stack{};
  std::string function{};  // That of the line. Only of a sample.
  Memo memo{};
};

struct Launcher {
  uint64_t external_id = 0;
  std::shared_ptr<const Operator> op;
  std::shared_ptr<const Operator> outermost_op;
  std::shared_ptr<const Site> site;
  std::shared_ptr<const Collective> collective;

  // Of a graph node: the ranges open at its capture, outermost first.
  std::vector<std::string> node_ranges;
  bool is_whole = true;    // If not, it knows only the collective.
  bool is_stored = false;  // The work's own args say all this.
  bool is_node = false;
  bool is_backward = false;
  bool is_inferred = false;  // Its operators and site are those of another step's launch.
  std::shared_ptr<const Operator> product;  // The outermost around it.
  Memo memo;
};

}  // namespace gputape
