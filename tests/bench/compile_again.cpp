// What one more kernel costs in a running process: compiles a first kernel and then the one asked
// for, both for one target and each as `wavesmith compile` does, and ends with a line of JSON about
// the second.
#include "host/commands/commands.hpp"
#include "host/job/job.hpp"

#include <fmt/format.h>

#include <ctime>
#include <fstream>

using namespace wavesmith::host;

namespace {

/// Not from getrusage(), whose figure includes the parent's memory from before exec().
long peak_kibibytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  long peak = 0;
  status >> peak;
  return peak;
}

} // namespace

int main(int argc, char** argv) try {
  if (argc < 5) {
    std::fputs("usage: bench_compile_again DIR FIRST_KERNEL KERNEL TARGET [SETTING...]\n", stderr);
    return 2;
  }
  const Flags first{.file = argv[2], .output = argv[1], .target = argv[4]};
  const Flags second{
      .file = argv[3], .output = argv[1], .target = argv[4], .settings = {argv + 5, argv + argc}};
  if (const int status = with_retry(first, compile_command); status != 0)
    return status;
  const std::clock_t start = std::clock();
  const int status = with_retry(second, compile_command);
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  fmt::print("{{\"seconds\": {}, \"peak_kib\": {}}}\n", seconds, peak_kibibytes());
  return status;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
