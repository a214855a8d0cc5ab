// How wavesmith knows its own files again, with no record anywhere else.
//
// A text file ends in a comment with the fingerprint of all that comes before. The comment also
// vouches, by their fingerprints, for the files written with it that cannot hold one.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace wavesmith::host {

enum class Comment { Hash, C, Html };

/// The last line for a text that has this fingerprint, and ends in a line break.
std::string seal_line(Comment comment, const std::string& fingerprint,
                      std::span<const std::string> vouched);
void seal(std::string& text, Comment comment, std::span<const std::string> vouched = {});

/// Also if it has been edited since.
bool has_seal(const std::filesystem::path& file);

/// Whether wavesmith wrote this plain file and nobody has changed it, by its own seal or by that of
/// one of its `siblings`, which need not exist.
bool is_untouched(const std::filesystem::path& file,
                  std::span<const std::filesystem::path> siblings = {});

} // namespace wavesmith::host
