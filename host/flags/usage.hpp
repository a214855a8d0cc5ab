// What --help shows, and what a command line that does not parse is told.
#pragma once

#include <wavesmith/draft/suggest.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace wavesmith::host {

/// Shows the shape of a flag's value, without the flags that it needs or excludes.
class PlainHelp : public CLI::Formatter {
public:
  PlainHelp() { column_width(30); }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 ? "" : " " + option->get_type_name();
  }
};

/// Names the first word that nothing took, and what was probably meant.
inline std::string stray_word_message(const CLI::App& app) {
  const bool has_command = app.remaining_size() == 0 && !app.get_subcommands().empty();
  const CLI::App& command = has_command ? *app.get_subcommands().at(0) : app;
  std::vector<std::string> stray = command.remaining();
  if (stray.size() > 1 && stray[0] == "--")
    stray.erase(stray.begin());
  const std::string word = stray.at(0);
  std::vector<std::string> known;
  if (!has_command) {
    for (const CLI::App* other : app.get_subcommands({}))
      known.push_back(other->get_name());
    return fmt::format("'{}' is not a command, and one must come first{}", word,
                       suggest(word, known));
  }
  if (!word.starts_with('-'))
    return fmt::format("'{}' is one word too many: {} takes one {}, and each flag one value, whose "
                       "parts are joined by commas without spaces",
                       word, command.get_name(),
                       command.get_option_no_throw("file") != nullptr ? "file" : "name");
  for (const CLI::Option* option : command.get_options())
    if (!option->get_group().empty() && option->nonpositional())
      known.push_back(option->get_name());
  const std::string flag = word.substr(0, word.find('='));
  return fmt::format("{} has no flag '{}'{}", command.get_name(), flag, suggest(flag, known));
}

} // namespace wavesmith::host
