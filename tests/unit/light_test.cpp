#include <random>

#include "tests/unit/catch.hpp"
#include "tools/analysis/tracing_cost.hpp"
#include "tools/model/step_patterns.hpp"

namespace gputape::testing {
namespace {

using Names = std::vector<std::string>;

// A letter for each call. An upper-case one is of a second thread.
Names matched(StepPatterns& patterns, std::string_view kernels, const Names& operators = {}) {
  std::vector<StepCall> calls;
  for (const char kernel : kernels) {
    StepCall call;
    call.thread = kernel < 'a' ? 2 : 1;
    call.name = static_cast<unsigned char>(kernel);
    if (calls.size() < operators.size() && operators[calls.size()] != "-") {
      auto launcher = std::make_shared<Launcher>();
      launcher->op = Operator::named(operators[calls.size()]);
      call.launcher = launcher;
    }
    calls.push_back(call);
  }
  patterns.match(calls);
  Names names;
  for (const StepCall& call : calls) names.push_back(call.launcher ? call.launcher->op->name : "-");
  return names;
}

TEST_CASE("only the whole series of a thread's launches finds an observed step") {
  StepPatterns patterns;
  CHECK(matched(patterns, "abX") == Names{"-", "-", "-"});
  matched(patterns, "abX", {"mm", "relu", "mm_backward"});
  CHECK(matched(patterns, "aXb") == Names{"mm", "mm_backward", "relu"});
  CHECK(matched(patterns, "abcX") == Names{"-", "-", "-", "mm_backward"});
  CHECK(matched(patterns, "a") == Names{"-"});
  CHECK(matched(patterns, "ba") == Names{"-", "-"});
}

TEST_CASE("observed steps fill each other's gaps, and where they differ nothing is inferred") {
  StepPatterns patterns;
  matched(patterns, "abc", {"-", "add", "relu"});
  matched(patterns, "abc", {"mm", "sub", "-"});
  matched(patterns, "abc", {"mm", "add", "relu"});
  CHECK(matched(patterns, "abc") == Names{"mm", "-", "relu"});
}

// Each window has three steps, after ten untraced ones.
TracingCost cost_of(size_t windows, const auto& duration_of) {
  TracingCost cost;
  for (size_t window = 0; window < windows; ++window) {
    for (int step = 0; step < 13; ++step) {
      const bool is_traced = step >= 10;
      const Step made{step, {0, static_cast<Nanoseconds>(duration_of(window, is_traced))}, {}};
      is_traced ? cost.add_traced(made, static_cast<int32_t>(window)) : cost.add_untraced(made);
    }
  }
  cost.finish();
  return cost;
}

TEST_CASE("the cost of tracing has the sign test's interval") {
  const auto rising = [](size_t window, bool is_traced) { return 100 + (is_traced ? window : 0); };
  CHECK_FALSE(cost_of(5, rising).estimate());
  // Conover's table has the ranks 1 and 6 of 6, 6 and 15 of 20, and 40 and 61 of 100.
  const auto [windows, least, most] =
      GENERATE(table<size_t, long, long>({{6, 0, 5}, {20, 5, 14}, {100, 39, 60}}));
  const auto estimate = cost_of(windows, rising).estimate().value_or(TracingCost::Estimate{});
  CHECK(std::lround(100 * estimate.least) == least);
  CHECK(std::lround(100 * estimate.most) == most);
}

TEST_CASE("the interval holds a planted cost 95 times in 100, though the job's pace wanders") {
  std::mt19937_64 random(GENERATE(1U));
  std::lognormal_distribution<double> noise(0, 0.1);
  constexpr int kTrials = 400;
  int held = 0;
  int told_from_none = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::array<double, 17> paces{};
    for (double& pace : paces) pace = 1e6 * std::pow(noise(random), 5);
    const auto duration_of = [&](size_t window, bool is_traced) {
      const double checkpoint = random() % 50 == 0 ? 30 : 1;
      return paces[window] * noise(random) * checkpoint * (is_traced ? 1.1 : 1);
    };
    const auto estimate =
        cost_of(paces.size(), duration_of).estimate().value_or(TracingCost::Estimate{});
    held += estimate.least <= 0.1 && 0.1 <= estimate.most ? 1 : 0;
    told_from_none += estimate.least > 0 ? 1 : 0;
  }
  CHECK(held >= kTrials * 92 / 100);
  CHECK(told_from_none >= kTrials * 80 / 100);
}

TEST_CASE("the cost of tracing keeps a bounded sample of a long run's windows") {
  const TracingCost cost =
      cost_of(4000, [](size_t window, bool is_traced) { return 4000 + (is_traced ? window : 0); });
  CHECK(cost.windows() == 4000);
  CHECK(std::lround(100 * cost.estimate().value_or(TracingCost::Estimate{}).added) == 50);
}

}  // namespace
}  // namespace gputape::testing
