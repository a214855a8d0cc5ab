// Reading files, and finding the ones that ship with wavesmith.
#pragma once

#include "core/pipeline/setting.hpp"

namespace wavesmith::core {

/// All its bytes, or a refusal that names the file and the cause.
std::string read_file(const std::filesystem::path& file);
/// The same with another limit, which is a whole number of MiB.
std::string read_at_most(const std::filesystem::path& file, size_t most);

/// The names, in order, of a folder's files that end in `extension`, without it.
std::vector<std::string> list_files(const std::filesystem::path& folder,
                                    std::string_view extension);

/// Whether a target or a pipeline is given by its path, rather than by a shipped name.
bool is_path(std::string_view name);

/// The folder that holds bin/, lib/ and share/.
class Installation {
public:
  explicit Installation(std::filesystem::path root);

  static std::filesystem::path plugins_of(const std::filesystem::path& root) {
    return root / "lib" / "wavesmith";
  }
  std::filesystem::path plugins() const { return plugins_of(root_); }
  std::filesystem::path configs() const { return root_ / "share" / "wavesmith"; }
  /// An entry of defaults.toml, such as "target".
  const Setting& default_for(std::string_view key) const { return defaults_.at(key); }

  /// The file of a "target" or a "pipeline". A path that stands in a file starts at that file.
  std::filesystem::path find(const std::string& kind, const Setting& name) const;

private:
  std::filesystem::path root_;
  Setting defaults_;
};

/// The path that a setting holds: relative to its own file, or for a flag to the current folder.
std::filesystem::path path_in(const Setting& setting);

} // namespace wavesmith::core
