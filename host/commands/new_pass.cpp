// wavesmith new-pass: copies the SDK's template of a project, under the user's name for the pass.
#include "core/pipeline/files.hpp"
#include "core/pipeline/loader.hpp"
#include "host/commands/commands.hpp"
#include "host/io/output_files.hpp"
#include "host/io/shell.hpp"
#include "host/io/standard_output.hpp"

#include <algorithm>

namespace wavesmith::host {
namespace {

namespace fs = std::filesystem;

/// The template is a working project for a pass of this name.
constexpr std::string_view placeholder = "MyPass";
constexpr size_t longest_name = 64;
/// Targets and files that the project's build has already.
constexpr auto build_names = std::to_array<std::string_view>(
    {"all",         "check",          "clean",   "cmake_check_build_system",
     "cmake_force", "default_target", "depend",  "edit_cache",
     "help",        "install",        "package", "package_source",
     "preinstall",  "rebuild_cache",  "test",    "wavesmith_testing",
     "ALL_BUILD",   "CMakeFiles",     "INSTALL", "Makefile",
     "PACKAGE",     "RUN_TESTS",      "Testing", "ZERO_CHECK"});

void check_name(const std::string& name, const core::Installation& installation) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || name.size() > longest_name || !std::ranges::all_of(name, is_allowed) ||
      std::isalpha(name[0]) == 0)
    refuse("'{}' cannot name a pass: use up to {} ASCII letters, digits and underscores, "
           "starting with a letter, such as {}",
           name, longest_name, placeholder);
  if (std::ranges::count(build_names, name) != 0)
    refuse("'{}' cannot name a pass, because CMake needs that name in its project", name);
  if (fs::exists(installation.plugins() / (name + ".so")))
    refuse("{0} is a shipped plugin; choose another name. To put your pass in its place, write "
           "replace = \"{0}\" in pipeline.toml",
           name);
}

std::string renamed(std::string text, const std::string& name) {
  for (size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos; at += name.size())
    text.replace(at, placeholder.size(), name);
  return text;
}

/// A file in `variant` takes the place of the model's own.
OutputFiles project_files(const fs::path& model, const fs::path& variant, const std::string& name,
                          const fs::path& folder) {
  OutputFiles files;
  for (const fs::directory_entry& entry : fs::directory_iterator(model))
    if (const fs::path own = variant / entry.path().filename(); entry.is_regular_file())
      files.emplace_back(folder / renamed(own.filename(), name),
                         renamed(core::read_file(fs::exists(own) ? own : entry.path()), name));
  std::ranges::sort(files);
  for (const auto& [path, bytes] : files)
    if (std::error_code unreachable; fs::exists(fs::symlink_status(path, unreachable)))
      refuse("{} exists already, so nothing was written; choose another folder with -o", path);
  return files;
}

void print_next_steps(const fs::path& root, const fs::path& folder) {
  const auto in_folder = [&](const char* name) { return shell_word((folder / name).string()); };
  print_result("Build it, test it, and run a kernel with it:\n\n"
               "  cmake -S {0} -B {1} -DCMAKE_PREFIX_PATH={2}\n"
               "  cmake --build {1} --target check\n"
               "  {3} run {4} --pipeline {5} --remarks\n",
               shell_word(folder.string()), in_folder("build"), shell_word(root.string()),
               shell_word((root / "bin" / "wavesmith").string()), in_folder("kernel.toml"),
               in_folder("pipeline.toml"));
}

} // namespace

int new_pass_command(const Flags& flags) {
  const fs::path root = core::executable_root();
  check_name(flags.name, core::Installation(root));
  // The commands that are printed must not take the folder for a flag.
  const fs::path folder = flags.output.empty()            ? flags.name
                          : flags.output.starts_with('-') ? "./" + flags.output
                                                          : flags.output;
  if (std::error_code unreachable; fs::exists(folder, unreachable) && !fs::is_directory(folder))
    refuse("{} exists, and is not a folder", folder.string());
  const fs::path model = root / "share" / "wavesmith-sdk" / "template";
  write_files(project_files(model, flags.machine ? model / "machine" : model, flags.name, folder),
              {[](const fs::path&) { return false; }});
  print_result("Wrote the pass {} into {}. ", flags.name, folder.string());
  print_next_steps(root, folder);
  return 0;
}

} // namespace wavesmith::host
