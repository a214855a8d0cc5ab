// Prints in every way at every stage of its life, and dies as the variable of its name says.
#include <wavesmith/c/plugin.h>

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>

namespace {

void shout(const std::string& stage) {
  std::printf("printf %s\n", stage.c_str());
  std::cout << "cout " << stage << '\n';
  dprintf(STDOUT_FILENO, "write %s\n", stage.c_str());
  const char* death = std::getenv(NOISY_NAME);
  if (death == nullptr)
    return;
  if (death == "crash in " + stage)
    std::raise(SIGSEGV);
  if (death == "throw in " + stage)
    throw 1;
  while (death == "hang in " + stage)
    pause();
}

struct Static {
  // NOLINTNEXTLINE(bugprone-exception-escape): one of the deaths
  ~Static() { shout(stage); }
  const char* stage;
} global{"global"};

[[gnu::constructor]] void on_load() { shout("load"); }
[[gnu::destructor]] void on_unload() { shout("destructor"); }

void apply(ws_context*) {
  static const Static local{"local"};
  std::atexit([] { shout("atexit"); });
  shout("apply");
}

} // namespace

WS_EXPORT const ws_plugin wavesmith_plugin = {WS_PLUGIN_HEADER, .name = NOISY_NAME,
                                              .version = "1.0", .summary = "Prints",
                                              .role = WS_PASS,  .apply = apply};
