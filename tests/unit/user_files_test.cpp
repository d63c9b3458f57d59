#include "tools/model/user_files.hpp"
#include "tests/unit/catch.hpp"

namespace gputape {

TEST_CASE("PyTorch's files are not the user's, wherever it is installed") {
  CHECK_FALSE(is_users_file("/env/lib/python3.12/site-packages/torch/nn/modules/linear.py"));
  CHECK_FALSE(is_users_file("torch/nn/modules/linear.py"));
  CHECK_FALSE(is_users_file("/deps/torch/nn/modules/linear.py"));
  CHECK_FALSE(is_users_file("/src/pytorch/torch/_tensor.py"));
}

TEST_CASE("Another's folder that is called torch is not PyTorch") {
  CHECK(is_users_file("/home/me/torch/train.py"));
  CHECK(is_users_file("/home/me/torch/utils/losses.py"));
  CHECK(is_users_file("/env/lib/python3.12/site-packages/horovod/torch/nn/sync.py"));
}

}  // namespace gputape
