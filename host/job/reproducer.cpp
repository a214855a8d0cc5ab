#include "host/job/reproducer.hpp"

#include "core/text/text.hpp"
#include "host/io/output_files.hpp"
#include "host/io/shell.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>

namespace wavesmith::host {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

fs::path make_folder(const std::string& plugin) {
  std::string folder = fs::temp_directory_path() / fmt::format("wavesmith-{}-XXXXXX", plugin);
  if (mkdtemp(folder.data()) == nullptr)
    refuse("cannot make {}: {}", folder, std::strerror(errno));
  return fs::absolute(folder);
}

/// The command must work from any folder.
std::string anchored(const std::string& name) {
  return core::is_path(name) ? fs::absolute(name).string() : name;
}

/// No graph comes before a frontend, so the flags that shape its header are given again.
Words frontend_words(const Flags& flags) {
  Words words{"--no-passes"};
  if (!flags.target.empty())
    words.insert(words.end(), {"--target", anchored(flags.target)});
  if (!flags.pipeline.empty())
    words.insert(words.end(), {"--pipeline", anchored(flags.pipeline)});
  for (const std::string& sizes : flags.for_sizes)
    words.insert(words.end(), {"--for-size", sizes});
  if (!flags.invariant.empty())
    words.insert(words.end(), {"--invariant", flags.invariant});
  return words;
}

std::string graph_text(core::Session& session) {
  const Op root = session.graph().root();
  if (core::is_path(root.get("target").string()))
    root.set("target", fs::canonical(session.target().origin).string());
  return core::print_graph(session.graph());
}

} // namespace

Reproducer save_reproducer(core::Session& session, const core::Step& step, const Flags& flags) {
  const ws_role role = step.plugin->descriptor.role;
  const fs::path folder = make_folder(step.name);
  const std::string file = folder / (role == WS_FRONTEND ? "input.toml" : "input.graph");

  Words words{core::executable_path(), role == WS_EMITTER ? "compile" : "opt", file};
  const Words choice = role == WS_FRONTEND  ? frontend_words(flags)
                       : role == WS_EMITTER ? Words{"--pass", step.name, "-o", folder / "out"}
                                            : Words{"--pass", step.name};
  words.insert(words.end(), choice.begin(), choice.end());
  words.insert(words.end(), {"--plugin-path", step.plugin->file.parent_path()});
  for (const auto& [key, value] : step.options)
    words.insert(words.end(),
                 {"--set", fmt::format("{}.{}={}", step.name, key,
                                       core::toml_text(session.graph().value(value)))});
  if (flags.time_limit)
    words.insert(words.end(), {"--time-limit", fmt::to_string(*flags.time_limit)});
  std::ranges::transform(words, words.begin(), shell_word);

  const std::string command = fmt::to_string(fmt::join(words, " "));
  try {
    write_files({{file, role == WS_FRONTEND ? core::read_file(flags.file) : graph_text(session)},
                 {folder / "again.sh", command + " \"$@\"\n"}},
                anything);
  } catch (const Error&) {
    std::error_code ignored;
    fs::remove(folder, ignored);
    throw;
  }
  return {file, command};
}

} // namespace wavesmith::host
