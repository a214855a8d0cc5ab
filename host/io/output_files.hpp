// Writing a command's files whole or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

namespace wavesmith::host {

/// Paths and bytes.
using OutputFiles = std::vector<std::pair<std::string, std::string>>;

/// Makes folders as needed. Refuses to replace any of `inputs`, and then writes nothing.
void write_files(const OutputFiles& files, const std::vector<std::filesystem::path>& inputs);

/// The same for files that are too large to hold in memory.
using OutputStreams = std::vector<std::pair<std::string, std::function<void(std::ostream&)>>>;
void write_streams(const OutputStreams& files, const std::vector<std::filesystem::path>& inputs);

} // namespace wavesmith::host
