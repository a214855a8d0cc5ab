// How a command that cannot finish says so.
#include "host/commands/commands.hpp"
#include "host/crash.hpp"
#include "host/job.hpp"

#include <cstring>

namespace wavesmith::host {
namespace {

int report(int status, std::string_view kind, std::string_view message, bool json,
           std::string_view pass = "") {
  fmt::print(stderr, "wavesmith: {}\n", message);
  if (json)
    print_json_error(kind, message, pass);
  return status;
}

/// Nothing is written before the passes have run, so a command can start again.
int with_retry(int (*command)(const Flags&), Flags flags) {
  try {
    return command(flags);
  } catch (const WorthRetrying& refusal) {
    if (flags.remarks || !flags.dump_after.empty())
      fmt::print(stderr, "# starting again with the pipeline's [retry] options, after {}\n",
                 refusal.what());
    flags.is_retry = true;
    return command(flags);
  }
}

} // namespace

int report_usage_error(const std::string& message, bool json) {
  return report(WS_REFUSED, "refused", message, json);
}

int guarded(int (*command)(const Flags&), const Flags& flags) {
  report_plugin_crashes(flags.json);
  try {
    const int status = with_retry(command, flags);
    if (std::fflush(stdout) != 0)
      refuse("cannot write to standard output: {}", std::strerror(errno));
    return status;
  } catch (const WrongPass& error) {
    return report(1, "wrong_pass", error.what(), flags.json, error.pass());
  } catch (const Error& error) {
    return error.failure() == WS_REFUSED
               ? report_usage_error(error.what(), flags.json)
               : report(WS_FAILED, "plugin_failed", error.what(), flags.json);
  } catch (const std::bad_alloc&) {
    return report_usage_error("there is not enough memory", flags.json);
  } catch (const std::system_error& error) {
    return report_usage_error(error.what(), flags.json);
  } catch (const std::exception& error) {
    return report(WS_FAILED, "plugin_failed", error.what(), flags.json);
  }
}

} // namespace wavesmith::host
