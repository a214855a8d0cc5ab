#include "host/io/output_files.hpp"

#include <wavesmith/error.hpp>

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>

namespace wavesmith::host {
namespace {

namespace fs = std::filesystem;

/// `meant` is the file that the user asked for.
void write_to(const fs::path& path, const fs::path& meant,
              const std::function<void(std::ostream&)>& write) {
  std::ofstream stream(path, std::ios::binary);
  write(stream);
  stream.close();
  if (!stream)
    refuse("cannot write {}: {}", meant.string(), std::strerror(errno));
}

/// /dev/null, a terminal or a pipe, which can be written to but not replaced.
bool is_sink(const fs::path& path) { return fs::is_character_file(path) || fs::is_fifo(path); }

/// Files and folders made so far. They go again, newest first, unless the work is kept.
class Draft {
public:
  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    for (; !made_.empty(); made_.pop_back())
      fs::remove(made_.back(), ignored);
  }

  /// Writes the bytes beside `path` under another name, and returns that.
  fs::path stage(const fs::path& path, const std::function<void(std::ostream&)>& write) {
    make_folder(path.parent_path());
    made_.push_back(path.parent_path() / fmt::format(".wavesmith-{:x}-{}", tag_, made_.size()));
    write_to(made_.back(), path, write);
    return made_.back();
  }
  void keep() { made_.clear(); }

private:
  void make_folder(const fs::path& folder) {
    if (fs::exists(folder))
      return;
    make_folder(folder.parent_path());
    fs::create_directory(folder);
    made_.push_back(folder);
  }

  std::vector<fs::path> made_;
  /// Machines that share a folder may share process numbers too.
  uint64_t tag_ = uint64_t{std::random_device()()} << 32 | static_cast<uint32_t>(getpid());
};

void check_replaceable(const std::string& path, const std::vector<fs::path>& inputs) {
  if (!fs::exists(path))
    return;
  if (!fs::is_regular_file(path))
    refuse("cannot write {}: it exists, and is not a plain file", path);
  for (const fs::path& input : inputs)
    if (std::error_code unreadable; fs::equivalent(path, input, unreadable))
      refuse("writing {} would overwrite the input {}; choose another place or name", path,
             input.string());
}

} // namespace

void write_files(const OutputFiles& files, const std::vector<fs::path>& inputs) {
  OutputStreams streams;
  for (const auto& file : files)
    streams.emplace_back(file.first, [&](std::ostream& stream) { stream << file.second; });
  write_streams(streams, inputs);
}

void write_streams(const OutputStreams& files, const std::vector<fs::path>& inputs) {
  try {
    OutputStreams plain;
    OutputStreams sinks;
    for (const auto& [path, write] : files) {
      if (is_sink(path)) {
        sinks.emplace_back(path, write);
        continue;
      }
      check_replaceable(path, inputs);
      const std::string place = fs::weakly_canonical(fs::absolute(path));
      if (std::ranges::count(plain, place, &OutputStreams::value_type::first) != 0)
        refuse("two outputs would both be written to {}", path);
      plain.emplace_back(place, write);
    }
    Draft draft;
    std::vector<fs::path> staged;
    for (const auto& [place, write] : plain)
      staged.push_back(draft.stage(place, write));
    for (const auto& [path, write] : sinks)
      write_to(path, path, write);
    for (size_t i = 0; i < plain.size(); ++i)
      fs::rename(staged[i], plain[i].first);
    draft.keep();
  } catch (const fs::filesystem_error& error) {
    refuse("cannot write {}: {}", error.path1().string(), error.code().message());
  }
}

} // namespace wavesmith::host
