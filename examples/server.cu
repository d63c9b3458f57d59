// A server in the shape of vLLM. The front end never touches CUDA. It spawns workers, each of which
// captures a graph for every batch size at start-up and then replays one for each decode step.
//
//   nvcc -cudart shared server.cu -o server
//   gputape run -o tape --step-on decode -- ./server 200
//   gputape summary tape --by range
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

constexpr int kWorkers = 2;
constexpr int kLayers = 4;
constexpr int kWidth = 1024;
constexpr int kLargestBatch = 4;
constexpr int kMicrosecondsBetweenSteps = 2000;

__global__ void attend(float* state) { state[blockIdx.x * kWidth + threadIdx.x] *= 0.5F; }

__global__ void project(float* state) { state[blockIdx.x * kWidth + threadIdx.x] += 1; }

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "server: %s\n", cudaGetErrorString(result));
  std::exit(1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
}

// The ranges exist only here, yet every replayed kernel carries them.
cudaGraphExec_t capture_model(int batch, float* state, cudaStream_t stream) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int layer = 0; layer < kLayers; ++layer) {
    nvtxRangePushA("attention");
    attend<<<batch, kWidth, 0, stream>>>(state);
    nvtxRangePop();
    nvtxRangePushA("mlp");
    project<<<batch, kWidth, 0, stream>>>(state);
    nvtxRangePop();
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t model = nullptr;
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&model, graph, 0));
  check(cudaGraphDestroy(graph));
  return model;
}

void work(long steps) {
  cudaStream_t stream = nullptr;
  float* state = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMalloc(&state, sizeof(float) * kLargestBatch * kWidth));
  std::map<int, cudaGraphExec_t> models;
  for (int batch = 1; batch <= kLargestBatch; batch *= 2) {
    models[batch] = capture_model(batch, state, stream);
  }
  for (long step = 0; step < steps; ++step) {
    const int requests = static_cast<int>(step % kLargestBatch) + 1;
    nvtxRangePushA("decode");
    check(cudaGraphLaunch(models.lower_bound(requests)->second, stream));
    check(cudaStreamSynchronize(stream));
    nvtxRangePop();
    usleep(kMicrosecondsBetweenSteps);
  }
}

int serve(char* program, char* steps) {
  std::string role = "worker";
  char* const arguments[] = {program, steps, role.data(), nullptr};
  for (int rank = 0; rank < kWorkers; ++rank) {
    setenv("RANK", std::to_string(rank).c_str(), 1);  // NOLINT(concurrency-mt-unsafe): as above.
    if (posix_spawn(nullptr, "/proc/self/exe", nullptr, nullptr, arguments, environ) != 0) return 1;
  }
  int failures = 0;
  for (int status = 0; wait(&status) > 0;) failures += status != 0 ? 1 : 0;
  std::printf("%d workers made %s steps each\n", kWorkers - failures, steps);
  return failures;
}

int main(int count, char** arguments) {
  if (count < 2) {
    std::fputs("usage: server STEPS\n", stderr);
    return 2;
  }
  if (count == 2) return serve(arguments[0], arguments[1]);
  work(std::strtol(arguments[1], nullptr, 10));
}
