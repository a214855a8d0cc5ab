// Where in a plugin's source a fault arose.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace wavesmith::core {

/// Writes a line for each of the frames that lie in the plugin with this label, as far as there is
/// room, and returns the length. It allocates nothing, so a signal handler may call it.
size_t write_frames(std::span<char> out, std::span<void* const> frames, std::string_view label);

std::string_view without_frames(std::string_view message);

/// Puts functions and source lines in place of those lines, by addr2line. They stay if that fails.
std::string with_source_lines(const std::string& message);

} // namespace wavesmith::core
