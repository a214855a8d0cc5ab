#include "host/io/seal.hpp"

#include "host/io/fingerprint.hpp"
#include "host/io/output_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace wavesmith::host {
namespace {

namespace fs = std::filesystem;

/// Stored files have it, so it must never change.
constexpr std::string_view mark = " wavesmith seal: ";
constexpr size_t fingerprint_length = 32;
constexpr uintmax_t searched_bytes = 4096;

struct Seal {
  std::vector<std::string> fingerprints; ///< of the file's own text first
  std::string tail;                      ///< the file, from the start of the seal's line
};

std::optional<Seal> read_seal(const fs::path& file) {
  std::error_code absent;
  const uintmax_t size = fs::file_size(file, absent);
  if (absent)
    return std::nullopt;
  std::string text(std::min(size, searched_bytes), '\0');
  std::ifstream(file, std::ios::binary)
      .seekg(static_cast<std::streamoff>(size - text.size()))
      .read(text.data(), std::ssize(text));
  const size_t at = text.rfind(mark);
  if (at == std::string::npos)
    return std::nullopt;
  Seal seal{.tail = text.substr(text.rfind('\n', at) + 1)};
  std::istringstream words(text.substr(at + mark.size()));
  for (std::string word; words >> word && word.size() == fingerprint_length;)
    seal.fingerprints.push_back(word);
  return seal.fingerprints.empty() ? std::nullopt : std::optional(seal);
}

bool is_intact(const fs::path& file, const Seal& seal) {
  const std::string own = file_fingerprint(file, seal.tail.size());
  return std::ranges::any_of(std::array{Comment::Hash, Comment::C, Comment::Html}, [&](auto kind) {
    return seal.tail == seal_line(kind, own, std::span(seal.fingerprints).subspan(1));
  });
}

} // namespace

std::string seal_line(Comment comment, const std::string& fingerprint,
                      std::span<const std::string> vouched) {
  constexpr std::array opening{"#", "/*", "<!--"};
  constexpr std::array closing{"", " */", " -->"};
  const auto kind = static_cast<size_t>(comment);
  return fmt::format("{}{}{}{}{}{}\n", opening.at(kind), mark, fingerprint,
                     vouched.empty() ? "" : " ", fmt::join(vouched, " "), closing.at(kind));
}

void seal(std::string& text, Comment comment, std::span<const std::string> vouched) {
  if (!text.ends_with('\n'))
    text += '\n';
  text += seal_line(comment, fingerprint(text), vouched);
}

bool has_seal(const fs::path& file) { return read_seal(file).has_value(); }

bool is_untouched(const fs::path& file, std::span<const fs::path> siblings) {
  if (const std::optional<Seal> own = read_seal(file); own && is_intact(file, *own))
    return true;
  const std::string whole = file_fingerprint(file);
  const auto vouches = [&](const fs::path& other) {
    const std::optional<Seal> seal = read_seal(other);
    return seal && std::ranges::count(seal->fingerprints, whole) != 0;
  };
  // Drafts know the bytes that are about to be written, and those that a killed command had already
  // put in place.
  return std::ranges::any_of(siblings, vouches) ||
         std::ranges::any_of(drafts_beside(file), vouches);
}

} // namespace wavesmith::host
