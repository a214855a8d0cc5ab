// Writing a command's files whole or not at all, and over nothing that would be missed.
#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

namespace wavesmith::host {

/// Which of the files that are there already may be replaced. An empty one always may.
struct Replacing {
  std::function<bool(const std::filesystem::path&)> allows;
  /// Not even with `force`.
  std::vector<std::filesystem::path> inputs;
  bool force = false;
  /// What the refusal says of a file that is not allowed.
  std::string objection = "edited, or without wavesmith's seal";
};

/// For names that only wavesmith uses.
inline const Replacing anything{.force = true};

/// Paths and bytes.
using OutputFiles = std::vector<std::pair<std::string, std::string>>;

/// Makes folders as needed, follows links, and puts the files in place in order. Before a refusal
/// it writes nothing.
void write_files(const OutputFiles& files, const Replacing& replacing);

/// The same for files that are too large to hold in memory. Plain files are made in order.
using OutputStreams = std::vector<std::pair<std::string, std::function<void(std::ostream&)>>>;
void write_streams(const OutputStreams& files, const Replacing& replacing);

/// Refuses now what writing these would refuse for the files that are in the way.
void check_replaceable(const std::vector<std::string>& paths, const Replacing& replacing);

/// A piece at a time, so the file may have any length.
void copy_bytes(const std::filesystem::path& file, std::ostream& to);

/// /dev/null, a terminal or a pipe, which can be written to but not replaced.
bool is_sink(const std::filesystem::path& path);

/// Files in its folder that some command has written, but not yet put in place.
std::vector<std::filesystem::path> drafts_beside(const std::filesystem::path& file);

} // namespace wavesmith::host
