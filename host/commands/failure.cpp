// How a command that cannot finish says so.
//
// Saving the graph before every pass would double the time of a compile. So after a fault the
// command runs again up to that pass, in a fresh process if the plugin brought this one down.
#include "core/pipeline/backtrace.hpp"
#include "host/commands/commands.hpp"
#include "host/commands/ending.hpp"
#include "host/io/standard_output.hpp"
#include "host/job/crash.hpp"
#include "host/job/job.hpp"
#include "host/job/step_checker.hpp"

#include <unistd.h>

#include <csignal>

namespace wavesmith::host {
namespace {

int report(int status, const Fields& error, const std::string& text, bool json) {
  fmt::print(stderr, "wavesmith: {}\n", text);
  if (json)
    print_json(core::Context().graph().value(Fields{{"ok", false}, {"error", error}}));
  return status;
}

std::optional<Reproducer> reproduce(Command command, Flags flags, Position position) {
  flags.stop_before = position.step;
  flags.attempt = position.attempt;
  flags.check_each = flags.remarks = flags.time_passes = false;
  flags.dump_after.clear();
  try {
    if (position.step >= 0)
      command(flags);
  } catch (const Stopped& stopped) {
    return stopped.reproducer;
  } catch (const std::exception& error) {
    fmt::print(stderr, "wavesmith: no reproducer can be made: {}\n", error.what());
  }
  return std::nullopt;
}

int report_fault(Command command, const Flags& flags, const Fault& fault) {
  std::string text = core::with_source_lines(fault.message);
  Fields error{{"kind", "plugin_failed"}, {"message", text}};
  if (const std::optional<Reproducer> found = reproduce(command, flags, fault.position)) {
    error.emplace_back("reproducer", Fields{{"file", found->file}, {"command", found->command}});
    text += "\nThis shows the fault again:\n  " + found->command;
  }
  return report(WS_FAILED, error, text, flags.json);
}

/// The command line with room for --after-fault, made ready while the heap is sound.
struct Restart {
  std::string executable;
  std::vector<const char*> words;
  std::array<char, 32> step;
  std::array<char, 32> attempt;
} restart;
constexpr size_t message_word = 5;
/// In place of a step: the input was too much for a plugin, which is no fault of the plugin.
constexpr int refused_step = -2;
bool is_restarted = false;

void prepare_restart(const Flags& flags) {
  is_restarted = flags.after_fault.has_value();
  restart.executable = core::executable_path();
  restart.words = {flags.words.at(0),   flags.words.at(1),      "--after-fault",
                   restart.step.data(), restart.attempt.data(), "message"};
  // A restarted process has these four words already.
  restart.words.insert(restart.words.end(), flags.words.begin() + (is_restarted ? 6 : 2),
                       flags.words.end());
  restart.words.push_back(nullptr);
}

[[noreturn]] void restart_to_report(const char* message, bool) {
  const Position position = Job::position();
  // A second death, on the way to the first, is reported without a reproducer.
  fmt::format_to(restart.step.data(), "{}",
                 ran_out_of_memory() ? refused_step
                 : is_restarted      ? -1
                                     : position.step);
  fmt::format_to(restart.attempt.data(), "{}", position.attempt);
  restart.words[message_word] = message;
  const RealStandardOutput real;
  execv(restart.executable.c_str(), const_cast<char* const*>(restart.words.data()));
  dprintf(STDERR_FILENO, "wavesmith: %s\n", message);
  _exit(WS_FAILED);
}

int guarded(Command command, const Flags& flags) {
  // A write past `ulimit -f` then fails like one to a full disk, and its draft is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  prepare_restart(flags);
  catch_plugin_deaths(restart_to_report);
  if (flags.after_fault && flags.after_fault->position.step == refused_step)
    return report_usage_error(flags.after_fault->message, flags.json);
  if (flags.after_fault)
    return report_fault(command, flags, *flags.after_fault);
  try {
    return with_retry(flags, command);
  } catch (const WrongPass& error) {
    return report(1, {{"kind", "wrong_pass"}, {"message", error.what()}, {"pass", error.pass()}},
                  error.what(), flags.json);
  } catch (const std::exception& error) {
    const Error failure = as_error(error);
    return failure.failure() == WS_REFUSED
               ? report_usage_error(failure.what(), flags.json)
               : report_fault(command, flags, {failure.what(), Job::position()});
  }
}

} // namespace

int report_usage_error(const std::string& message, bool json) {
  return report(WS_REFUSED, {{"kind", "refused"}, {"message", message}}, message, json);
}

void run_to_the_end(Command command, const Flags& flags) {
  begin_command();
  end_command(guarded(command, flags), flags);
}

} // namespace wavesmith::host
