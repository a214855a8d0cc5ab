// Files, folders and child processes for tests.
#include "core/pipeline/files.hpp"
#include "sdk/testing/installation.hpp"

#include <wavesmith/testing.hpp>

#include <dlfcn.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>

namespace wavesmith::testing {

namespace fs = std::filesystem;

fs::path installation_root() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&installation_root), &library);
  return fs::canonical(library.dli_fname).parent_path().parent_path();
}

const core::Installation& installation() {
  static const core::Installation instance(installation_root());
  return instance;
}

std::string config_path(std::string_view relative) { return installation().configs() / relative; }

std::string read_file(const std::string& path) { return core::read_file(path); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  if (!contains(text, from))
    fail("there is no \"{}\" to replace in:\n{}", from, text);
  return text.replace(text.find(from), from.size(), to);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string quote(std::string_view word) {
  std::string result = "'";
  for (const char letter : word)
    result += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return result + "'";
}

Outcome run_shell(const std::string& command) {
  const TemporaryFolder folder;
  const std::string line = fmt::format("({}\n) </dev/null >{} 2>{}", command,
                                       quote(folder.path("out")), quote(folder.path("err")));
  const int status = std::system(line.c_str()); // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), folder.read("out"),
          folder.read("err")};
}

std::string executable_path() { return installation_root() / "bin" / "wavesmith"; }

Outcome run_wavesmith(const std::string& arguments) {
  return run_shell(quote(executable_path()) + " " + arguments);
}

TemporaryFolder::TemporaryFolder() : path_(fs::temp_directory_path() / "wavesmith-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr)
    fail("cannot make the folder {}", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::path(std::string_view name) const {
  return name.empty() ? path_ : fmt::format("{}/{}", path_, name);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  std::string file = path(name);
  fs::create_directories(fs::path(file).parent_path());
  if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush))
    fail("cannot write {}", file);
  return file;
}

bool TemporaryFolder::has(std::string_view name) const { return fs::exists(path(name)); }

} // namespace wavesmith::testing
