#include "core/pipeline/files.hpp"

#include "core/limits.hpp"
#include "core/pipeline/spellings.hpp"

#include <wavesmith/draft/suggest.hpp>

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

namespace wavesmith::core {

namespace fs = std::filesystem;

std::string read_at_most(const fs::path& file, size_t most) {
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(file.c_str(), "rb"), std::fclose);
  const auto check = [&](bool is_readable, size_t size) {
    if (!is_readable)
      refuse("cannot read {}: {}", file.string(), std::strerror(errno));
    if (size > most)
      refuse("cannot read {}: it is longer than the limit of {} MiB", file.string(), most >> 20);
  };
  struct stat status{};
  check(stream && fstat(fileno(stream.get()), &status) == 0, 0);
  check(true, status.st_size);
  std::string bytes;
  // A pipe has no size. Room that is only reserved costs nothing, and growing would cost double.
  bytes.reserve(S_ISREG(status.st_mode) ? status.st_size : most);
  std::array<char, 16384> block{};
  while (std::feof(stream.get()) == 0) {
    const size_t count = std::fread(block.data(), 1, block.size(), stream.get());
    check(std::ferror(stream.get()) == 0, bytes.size() + count);
    bytes.append(block.data(), count);
  }
  return bytes;
}

std::string read_file(const fs::path& file) { return read_at_most(file, limits::file_bytes); }

std::vector<std::string> list_files(const fs::path& folder, std::string_view extension) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable))
    if (entry.path().extension() == extension)
      names.push_back(entry.path().stem());
  std::ranges::sort(names);
  return names;
}

bool is_path(std::string_view name) {
  return name.find('/') != std::string_view::npos || name.ends_with(".toml");
}

fs::path path_in(const Setting& setting) {
  return setting.line == 0 ? fs::path(setting.string())
                           : fs::path(setting.origin).parent_path() / setting.string();
}

Installation::Installation(fs::path root)
    : root_(std::move(root)), defaults_(read_toml(configs() / "defaults.toml")) {}

fs::path Installation::find(const std::string& kind, const Setting& name) const {
  std::error_code unreadable;
  if (is_path(name.string())) {
    if (!fs::exists(path_in(name), unreadable))
      name.refuse("there is no {} file {}", kind, path_in(name).string());
    return path_in(name);
  }
  const fs::path folder = configs() / (kind + "s");
  fs::path file =
      folder / ((kind == "target" ? find_shipped_target(*this, name).file : name.text) + ".toml");
  // A name near a target's is more likely another machine than a typo, so all are listed.
  if (!fs::exists(file, unreadable))
    name.refuse("unknown {} '{}'{}", kind, name.text,
                suggest(kind == "target" ? "" : name.text, list_files(folder, ".toml")));
  return file;
}

} // namespace wavesmith::core
