// fuzzer --target=NAME [libFuzzer's flags] [folders or files]
#include "targets.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>

namespace {
const wavesmith::fuzz::Target* chosen = nullptr;
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names these.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const char* word : std::span(*words, *count))
    for (const auto& target : wavesmith::fuzz::targets)
      if (word == "--target=" + std::string(target.name))
        chosen = &target;
  if (chosen == nullptr) {
    std::fputs("fuzzer: give --target=NAME; tests/fuzz/README.md has the names\n", stderr);
    std::exit(2);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  chosen->run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
