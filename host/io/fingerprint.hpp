// Hashes that tell one version of a thing from another. They are not proof against forgery.
#pragma once

#include "core/pipeline/loader.hpp"

#include <functional>

namespace wavesmith::host {

/// XXH128 in hexadecimal, as `xxh128sum` prints it. An emitter is tens of megabytes, on which
/// SHA-256 would take about as long as the whole compile.
std::string fingerprint(std::string_view bytes);
/// Of all but its last `left_out` bytes.
std::string file_fingerprint(const std::filesystem::path& file, size_t left_out = 0);
/// Lets `write` write to the stream, and returns the fingerprint of what it wrote.
std::string write_fingerprinted(std::ostream& stream,
                                const std::function<void(std::ostream&)>& write);
/// Worked out once in a process, as a plugin is loaded once.
std::string plugin_fingerprint(const core::Plugin& plugin);

} // namespace wavesmith::host
