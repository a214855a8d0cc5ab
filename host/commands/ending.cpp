#include "host/commands/ending.hpp"

#include "core/pipeline/backtrace.hpp"
#include "core/pipeline/loader.hpp"
#include "host/io/json.hpp"
#include "host/io/standard_output.hpp"
#include "host/job/crash.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <set>

namespace wavesmith::host {
namespace {

constexpr const char* when = ", while it was being unloaded";

/// Made ready while the heap is sound, and never freed.
struct Ending {
  int status;
  /// Whom to blame for a destructor that has no exit handler of its own.
  std::string suspects;
  /// With --json, the object for a failure, but for the end of its message.
  std::string before_message;
  std::string after_message;
}* ending = nullptr;

void blame(int, void* plugin) {
  if (ending != nullptr)
    core::InsidePlugin::current =
        plugin != nullptr ? static_cast<const char*>(plugin) : ending->suspects.c_str();
}

/// Exit handlers run newest first. So this one runs just before those that the plugin has added,
/// which include the destructors of its statics.
void mark_handlers(const char* plugin) {
  static auto& names = *new std::set<std::string>;
  on_exit(blame, const_cast<char*>(names.emplace(plugin).first->c_str()));
}

std::string suspects() {
  const std::filesystem::path root = core::executable_root();
  std::set<std::string> names;
  for (const std::filesystem::path& file : core::loaded_plugin_files())
    if (file.parent_path() != core::Installation::plugins_of(root))
      names.insert(file.stem());
  return names.empty() ? "a shipped plugin" : fmt::to_string(fmt::join(names, " or "));
}

/// What the command found stays in the object, with any earlier error at the start of the message.
void prepare_json(Ending& end) {
  Json object = Json::parse(held_results());
  Json error = object.value("error", Json::object());
  const std::string earlier = error.value("message", "");
  error["kind"] = "plugin_failed";
  error.erase("message");
  error["message"] = earlier.empty() ? "" : earlier + "; then ";
  object["ok"] = false;
  object.erase("error");
  object["error"] = error;
  const std::string text = json_text(object, 2) + "\n";
  end.before_message = text.substr(0, text.rfind('"'));
  end.after_message = when + text.substr(text.rfind('"'));
}

[[noreturn]] void report_death(const char* words, bool) {
  const std::string_view message = core::without_frames(words);
  dprintf(STDERR_FILENO, "wavesmith: %.*s%s\n", static_cast<int>(message.size()), words, when);
  if (ending->before_message.empty()) {
    write_standard_output(held_results());
    _exit(WS_FAILED);
  }
  write_standard_output(ending->before_message);
  for (const char letter : message) {
    const bool needs_escape = letter < ' ' || letter > '~' || letter == '"' || letter == '\\';
    write_standard_output(needs_escape ? "?" : std::string_view(&letter, 1));
  }
  write_standard_output(ending->after_message);
  _exit(WS_FAILED);
}

void print_results(int status, void*) {
  core::InsidePlugin::current = nullptr; // a slow reader is no plugin's fault
  if (!write_standard_output(held_results())) {
    dprintf(STDERR_FILENO, "wavesmith: cannot write to standard output: %s\n",
            std::strerror(errno));
    _exit(WS_REFUSED);
  }
  if (status != ending->status) // a destructor called exit() again
    _exit(ending->status);
}

/// The dynamic loader calls this after every exit handler, and before the destructor functions of
/// shared objects. A handler that is added now runs after those too.
[[gnu::destructor]] void print_results_last() {
  if (ending != nullptr)
    on_exit(print_results, nullptr);
}

} // namespace

void begin_command() {
  hold_results();
  on_exit(blame, nullptr);
  core::InsidePlugin::on_leaving = mark_handlers;
}

void end_command(int status, const Flags& flags) {
  auto end = std::make_unique<Ending>(status, suspects());
  if (flags.json)
    prepare_json(*end);
  ending = end.release();
  catch_plugin_deaths(report_death);
  allow_exit();
  const TimeLimit limit(flags.time_limit.value_or(default_time_limit));
  blame(status, nullptr);
  std::exit(status);
}

} // namespace wavesmith::host
