#include "core/pipeline/backtrace.hpp"

#include <fmt/format.h>

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <memory>
#include <sstream>

namespace wavesmith::core {
namespace {

constexpr std::string_view frame_start = "\n  at ";
constexpr std::string_view offset_start = ".so+0x";

std::string output_of(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  std::string text;
  for (int letter = 0; pipe && (letter = std::fgetc(pipe.get())) != EOF;)
    text += static_cast<char>(letter);
  return text;
}

/// Those of the SDK and of the standard library would only hide the author's own.
bool is_of_interest(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
  return !has("include/wavesmith/") && !has("include/c++/") && !has("include/fmt/") &&
         !line.starts_with("??") && !line.starts_with("wavesmith::") &&
         !line.starts_with("void wavesmith::");
}

std::string source_lines(const std::string& file, const std::string& offsets) {
  if (file.find('\'') != std::string::npos)
    return "";
  std::istringstream lines(
      output_of(fmt::format("addr2line -Cfip -e '{}'{} 2>/dev/null", file, offsets)));
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    constexpr std::string_view inlined = " (inlined by) ";
    line.erase(0, line.starts_with(inlined) ? inlined.size() : 0);
    line = line.substr(0, std::min(line.find(" (discriminator"), line.find(" at ??")));
    if (is_of_interest(line))
      text += "\n  in " + line;
  }
  return text;
}

} // namespace

size_t write_frames(std::span<char> out, std::span<void* const> frames, std::string_view label) {
  const std::string_view name = label.substr(0, label.find('#'));
  size_t length = 0;
  for (void* const frame : frames) {
    Dl_info place{};
    if (dladdr(frame, &place) == 0 || place.dli_fname == nullptr)
      continue;
    const std::string_view file = place.dli_fname;
    const std::string_view base = file.substr(file.rfind('/') + 1);
    if (!base.starts_with(name) || base.substr(name.size()) != ".so")
      continue;
    // A return address lies just past its call.
    const auto offset = static_cast<char*>(frame) - static_cast<char*>(place.dli_fbase) - 1;
    const size_t room = out.size() - length;
    const size_t size =
        fmt::format_to_n(out.data() + length, room, "{}{}+{:#x}", frame_start, file, offset).size;
    length += size <= room ? size : 0;
  }
  return length;
}

std::string_view without_frames(std::string_view message) {
  return message.substr(0, message.find(frame_start));
}

std::string with_source_lines(const std::string& message) {
  const size_t first = message.find(frame_start);
  if (first == std::string::npos)
    return message;
  std::string file;
  std::string offsets;
  std::istringstream lines(message.substr(first + 1));
  for (std::string line; std::getline(lines, line);) {
    const size_t mark = line.rfind(offset_start);
    if (mark == std::string::npos || !line.starts_with(frame_start.substr(1)) ||
        line.find_first_not_of("0123456789abcdef", mark + offset_start.size()) != line.npos)
      return message;
    const size_t plus = line.rfind('+');
    file = line.substr(frame_start.size() - 1, plus + 1 - frame_start.size());
    offsets += " " + line.substr(plus + 1);
  }
  const std::string found = source_lines(file, offsets);
  return found.empty() ? message : message.substr(0, first) + found;
}

} // namespace wavesmith::core
