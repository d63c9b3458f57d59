#include "tools/model/user_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/file_names.hpp"

namespace gputape {
namespace {

// Inductor's cache can be anywhere. Its files are "zk/czkiuxopf....py", named by a hash.
bool is_inductors(std::string_view path) {
  constexpr size_t kNameSize = 55;
  const std::string_view name = base_name(path);
  path.remove_suffix(name.size());
  return name.size() == kNameSize && name.starts_with('c') &&
         path.ends_with(fmt::format("{}/", name.substr(1, 2)));
}

bool is_in_standard_library(std::string_view path) {
  return path.find("/lib/python3.") != std::string_view::npos ||
         path.find("/lib64/python3.") != std::string_view::npos;
}

// Of a checkout or `pip install --target`. Users may call a folder torch too, so the part counts.
bool is_in_loose_pytorch(std::string_view path) {
  constexpr std::array kParts = {"/torch/_",
                                 "/torch/amp/",
                                 "/torch/autograd/",
                                 "/torch/cuda/",
                                 "/torch/distributed/",
                                 "/torch/functional.py",
                                 "/torch/nn/",
                                 "/torch/optim/",
                                 "/torch/serialization.py",
                                 "/torch/utils/_",
                                 "/torch/utils/checkpoint.py",
                                 "/torch/utils/data/"};
  return std::ranges::any_of(
      kParts, [&](std::string_view part) { return path.find(part) != std::string_view::npos; });
}

}  // namespace

// Kineto's files give paths from the folder of the packages, and ours whole.
bool is_users_file(std::string_view path) {
  constexpr std::string_view kPackages = "-packages/";
  const size_t packages = path.rfind(kPackages);
  if (packages != std::string_view::npos) {
    path.remove_prefix(packages + kPackages.size());
  } else if (is_in_standard_library(path) || is_in_loose_pytorch(path)) {
    return false;
  }
  const bool is_generated = path.starts_with('<') && !path.starts_with("<stdin") &&
                            !path.starts_with("<ipython") && !path.starts_with("<python-input");
  return !is_generated && !is_inductors(path) && !path.starts_with("torch/") &&
         !path.starts_with("triton/") && !path.ends_with("gputape/__init__.py") &&
         path != "contextlib.py" && path != "threading.py";
}

}  // namespace gputape
