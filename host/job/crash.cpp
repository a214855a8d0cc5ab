#include "host/job/crash.hpp"

#include "core/pipeline/backtrace.hpp"
#include "core/pipeline/loader.hpp"

#include <execinfo.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace wavesmith::host {
namespace {

// Time is counted in ticks, so that a pause in a debugger or after Ctrl-Z costs only one.
constexpr int ticks_per_second = 10;
constexpr int64_t max_growth_mib = 1024;

LastWords say_last_words = nullptr;
bool may_exit = false;
std::array<std::array<char, 64>, NSIG> descriptions; ///< of signals, since no handler may ask
std::atomic<int64_t> ticks_left;
std::atomic<double> limit_seconds;
std::atomic<int64_t> ceiling_mib = INT64_MAX;

int64_t peak_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

void set_ticking(bool on) {
  const timeval period{0, on ? 1'000'000 / ticks_per_second : 0};
  const itimerval timer{period, period};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

/// Returns only if no plugin is running.
template <class Detail>
void blame_plugin(const char* deed, const Detail& detail, bool is_late = false,
                  bool has_frames = false) {
  const char* plugin = core::InsidePlugin::current;
  if (plugin == nullptr)
    return;
  static std::atomic_flag reporting;
  while (reporting.test_and_set())
    pause();
  set_ticking(false);
  static std::array<char, 4096> message;
  const std::span room(message.data(), message.size() - 1);
  char* end = fmt::format_to_n(room.data(), room.size(), fmt::runtime(deed), plugin, detail).out;
  // A tick may come in the midst of the loader's own work, which a backtrace needs.
  if (std::array<void*, 32> frames{}; has_frames)
    end += core::write_frames(
        {end, room.data() + room.size()},
        std::span(frames).first(backtrace(frames.data(), static_cast<int>(frames.size()))), plugin);
  *end = '\0';
  say_last_words(message.data(), is_late);
}

void on_crash(int number) {
  blame_plugin("{} crashed: {}", descriptions.at(number).data(), false, true);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void on_tick(int) {
  if (ran_out_of_memory())
    blame_plugin("{} needs more than the limit of {} MiB of memory for this input", max_growth_mib);
  if (--ticks_left < 0)
    blame_plugin("{} did not finish within the time limit of {} s", limit_seconds.load(), true);
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaddset(&action.sa_mask, SIGALRM);
  sigaction(number, &action, nullptr);
}

} // namespace

void catch_plugin_deaths(LastWords last_words) {
  if (std::exchange(say_last_words, last_words) != nullptr)
    return;
  void* frame = nullptr;
  backtrace(&frame, 1); // Its first call allocates.
  // A stack that has overflowed has no room for the handler.
  static std::array<char, 1 << 16> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    std::string_view(strsignal(number))
        .copy(descriptions.at(number).data(), descriptions[0].size() - 1);
    handle(number, on_crash);
  }
  handle(SIGALRM, on_tick);
  // What replaces a process from inside a handler starts with that signal blocked.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::atexit([] {
    if (!may_exit)
      blame_plugin("{} ended the process{}", "");
  });
}

void allow_exit() { may_exit = true; }

bool ran_out_of_memory() { return peak_mib() > ceiling_mib; }

TimeLimit::TimeLimit(double seconds, Memory memory) {
  if (say_last_words == nullptr || seconds <= 0)
    return;
  limit_seconds = seconds;
  if (memory == Memory::Bounded)
    ceiling_mib = peak_mib() + max_growth_mib;
  ticks_left = static_cast<int64_t>(std::min(std::ceil(seconds * ticks_per_second), 1e15)) - 1;
  set_ticking(true);
}

TimeLimit::~TimeLimit() {
  if (say_last_words != nullptr)
    set_ticking(false);
  ceiling_mib = INT64_MAX;
}

} // namespace wavesmith::host
