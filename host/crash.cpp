#include "host/crash.hpp"

#include "core/pipeline/loader.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

namespace wavesmith::host {
namespace {

bool as_json = false;

// Nothing here may allocate: the heap may be what the plugin broke.
void put(int stream, std::string_view text) {
  if (write(stream, text.data(), text.size()) < 0)
    _exit(WS_FAILED);
}

void put_message(int stream, std::string_view plugin, std::string_view deed, const char* detail) {
  for (const char& letter : plugin) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    put(stream, is_plain ? std::string_view(&letter, 1) : "?");
  }
  put(stream, deed);
  put(stream, detail);
}

/// Returns only if no plugin is running.
void blame_plugin(std::string_view deed, const char* detail) {
  const char* plugin = core::InsidePlugin::current;
  if (plugin == nullptr)
    return;
  static std::atomic_flag reporting;
  while (reporting.test_and_set())
    pause();
  put(STDERR_FILENO, "wavesmith: ");
  put_message(STDERR_FILENO, plugin, deed, detail);
  put(STDERR_FILENO, "\n");
  if (as_json) {
    put(STDOUT_FILENO, R"({"ok": false, "error": {"kind": "plugin_failed", "message": ")");
    put_message(STDOUT_FILENO, plugin, deed, detail);
    put(STDOUT_FILENO, "\"}}\n");
  }
  _exit(WS_FAILED);
}

void on_signal(int number) {
  blame_plugin(" crashed: ", sigdescr_np(number));
  std::signal(number, SIG_DFL);
  std::raise(number);
}

} // namespace

void report_plugin_crashes(bool json) {
  as_json = json;
  // A stack that has overflowed has no room for the handler.
  static std::array<char, 1 << 16> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    sigaction(number, &action, nullptr);
  std::atexit([] { blame_plugin(" ended the process", ""); });
}

} // namespace wavesmith::host
