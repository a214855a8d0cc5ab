// Times a whole checked run. Runs are interleaved with their yardstick, so that the ratio holds
// on a busy machine too.
#define DOCTEST_CONFIG_DISABLE
#include <wavesmith/testing.hpp>

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>

using namespace wavesmith::testing;

namespace {

constexpr int rounds = 7;
constexpr size_t edge = 1024;

double cpu_seconds() {
  double total = 0;
  for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime})
      total += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
  }
  return total;
}

class Timings {
public:
  void add(const std::function<void()>& work) {
    const double cpu_before = cpu_seconds();
    const auto before = std::chrono::steady_clock::now();
    work();
    wall_.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count());
    cpu_.push_back(cpu_seconds() - cpu_before);
  }
  double wall() const { return median(wall_); }
  void print(std::string_view name) const {
    fmt::print("{:<46}{:>8.3f} s{:>8.3f} s\n", name, wall(), median(cpu_));
  }

private:
  static double median(std::vector<double> samples) {
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
  }

  std::vector<double> wall_;
  std::vector<double> cpu_;
};

void command(const std::string& arguments) {
  if (const Outcome outcome = run_wavesmith(arguments); outcome.status != 0)
    wavesmith::fail("wavesmith {} failed: {}{}", arguments, outcome.out, outcome.err);
}

/// Both operands are contiguous in k, as the kernel's are, which is this loop's best case.
[[gnu::noinline]] void triple_loop(const std::vector<float>& a, const std::vector<float>& b,
                                   std::vector<float>& d) {
  for (size_t m = 0; m < edge; ++m)
    for (size_t n = 0; n < edge; ++n) {
      float sum = 0;
      for (size_t k = 0; k < edge; ++k)
        sum += a[m * edge + k] * b[n * edge + k];
      d[m * edge + n] = sum;
    }
}

void run_benchmarks() {
  const std::string kernel = quote(config_path("kernels/gemm_f16.toml"));
  const std::vector<float> a(edge * edge, 0.5F);
  const std::vector<float> b(edge * edge, 0.25F);
  std::vector<float> d(edge * edge);
  Timings run;
  Timings loop;
  for (int round = 0; round < rounds; ++round) {
    run.add([&] { command(fmt::format("run {0} --size m={1},n={1},k={1}", kernel, edge)); });
    loop.add([&] { triple_loop(a, b, d); });
  }
  fmt::print("{:<46}{:>10}{:>10}\n", fmt::format("median of {} rounds", rounds), "wall", "CPU");
  run.print("wavesmith run, checked, 1024x1024x1024");
  loop.print("scalar C++ triple loop, 1024x1024x1024");
  fmt::print("checked run / triple loop, wall: {:.2f}\n", run.wall() / loop.wall());
}

} // namespace

int main() try {
  run_benchmarks();
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
