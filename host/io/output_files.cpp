#include "host/io/output_files.hpp"

#include "host/io/standard_output.hpp"

#include <wavesmith/error.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <optional>
#include <random>
#include <set>

namespace wavesmith::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = ".wavesmith-";

/// `meant` is the file that the user asked for.
void write_to(const fs::path& path, const fs::path& meant,
              const std::function<void(std::ostream&)>& write) {
  std::ofstream stream(path, std::ios::binary);
  write(stream);
  stream.close();
  if (!stream)
    refuse("cannot write {}: {}", meant.string(), std::strerror(errno));
}

/// Where a link leads, even if nothing is there yet.
fs::path place_of(const fs::path& path) {
  const fs::path place = fs::weakly_canonical(fs::absolute(path));
  return fs::is_symlink(place) ? place_of(place.parent_path() / fs::read_symlink(place)) : place;
}

/// Ctrl-C and its kin wait while this lives, so that they leave neither drafts nor half of a set.
class HeldSignals {
public:
  HeldSignals() {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
      sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_{};
};

/// Commands that write the same set of files take turns, so the folder ends up with one's whole
/// set. They need only a moment each; a lock that lasts is another program's, perhaps our caller's.
class FolderLock {
public:
  explicit FolderLock(const fs::path& folder)
      : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    constexpr int most_milliseconds = 5000;
    for (int waited = 0; waited < most_milliseconds && flock(descriptor_, LOCK_EX | LOCK_NB) != 0 &&
                         errno == EWOULDBLOCK;
         ++waited)
      usleep(1000);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

private:
  int descriptor_;
};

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
    made_.push_back(path.parent_path() /
                    fmt::format("{}{:x}-{}", draft_prefix, tag_, made_.size()));
    write_to(made_.back(), path, write);
    std::error_code ignored; // not every file system has permissions
    if (const fs::file_status old = fs::status(path, ignored); fs::exists(old))
      fs::permissions(made_.back(), old.permissions(), ignored);
    return made_.back();
  }
  void keep() { made_.clear(); }

private:
  void make_folder(const fs::path& folder) {
    if (fs::exists(folder))
      return;
    make_folder(folder.parent_path());
    if (fs::create_directory(folder))
      made_.push_back(folder);
  }

  std::vector<fs::path> made_;
  /// Machines that share a folder may share process numbers too.
  uint64_t tag_ = uint64_t{std::random_device()()} << 32 | static_cast<uint32_t>(getpid());
};

void check_place(const std::string& path, const std::vector<fs::path>& inputs) {
  if (!fs::exists(path) || is_sink(path))
    return;
  if (!fs::is_regular_file(path))
    refuse("cannot write {}: it exists, and is not a plain file", path);
  for (const fs::path& input : inputs)
    if (std::error_code unreadable; fs::equivalent(path, input, unreadable))
      refuse("writing {} would overwrite the input {}; choose another place or name", path,
             input.string());
}

/// Names them all, since --force would replace them all.
void check_contents(std::vector<std::string> paths, const Replacing& replacing) {
  std::erase_if(paths, [&](const fs::path& path) {
    return replacing.force || !fs::is_regular_file(path) || fs::is_empty(path) ||
           replacing.allows(path);
  });
  if (!paths.empty())
    refuse("will not overwrite {0} ({1}), so nothing was written; move {2}, choose another place, "
           "or replace {2} with --force",
           fmt::join(paths, ", "), replacing.objection, paths.size() == 1 ? "it" : "them");
}

void write_all(const OutputStreams& files, const Replacing& replacing) {
  std::vector<std::string> paths;
  std::set<fs::path> places;
  OutputStreams plain;
  OutputStreams sinks;
  for (const auto& [path, write] : files) {
    check_place(paths.emplace_back(path), replacing.inputs);
    if (is_sink(path))
      sinks.emplace_back(path, write);
    else if (!places.insert(plain.emplace_back(place_of(path), write).first).second)
      refuse("two outputs would both be written to {}", path);
  }
  std::optional<HeldSignals> held;
  if (sinks.empty()) // a pipe may wait for ever
    held.emplace();
  Draft draft;
  std::vector<fs::path> staged;
  for (const auto& [place, write] : plain)
    staged.push_back(draft.stage(place, write));
  std::optional<FolderLock> lock;
  if (staged.size() > 1)
    lock.emplace(staged.back().parent_path());
  check_contents(paths, replacing);
  for (const auto& [path, write] : sinks)
    write_to(path, path, write);
  for (size_t i = 0; i < plain.size(); ++i)
    fs::rename(staged[i], plain[i].first);
  draft.keep();
}

/// A path may be /dev/stdout.
void with_files(const std::function<void()>& action) {
  const RealStandardOutput real;
  try {
    action();
  } catch (const fs::filesystem_error& error) {
    refuse("cannot write {}: {}", error.path1().string(), error.code().message());
  }
}

} // namespace

void write_files(const OutputFiles& files, const Replacing& replacing) {
  OutputStreams streams;
  for (const auto& file : files)
    streams.emplace_back(file.first, [&](std::ostream& stream) { stream << file.second; });
  write_streams(streams, replacing);
}

void write_streams(const OutputStreams& files, const Replacing& replacing) {
  with_files([&] { write_all(files, replacing); });
}

void check_replaceable(const std::vector<std::string>& paths, const Replacing& replacing) {
  with_files([&] {
    for (const std::string& path : paths)
      check_place(path, replacing.inputs);
    check_contents(paths, replacing);
  });
}

void copy_bytes(const fs::path& file, std::ostream& to) {
  std::ifstream from(file, std::ios::binary);
  if (!from)
    refuse("cannot read {}: {}", file.string(), std::strerror(errno));
  for (std::array<char, 1 << 16> block{}; from;) {
    from.read(block.data(), block.size());
    to.write(block.data(), from.gcount());
  }
}

bool is_sink(const fs::path& path) {
  std::error_code unreachable;
  return fs::is_character_file(path, unreachable) || fs::is_fifo(path, unreachable);
}

std::vector<fs::path> drafts_beside(const fs::path& file) {
  std::vector<fs::path> drafts;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(place_of(file).parent_path(), unreadable))
    if (entry.path().filename().native().starts_with(draft_prefix))
      drafts.push_back(entry);
  return drafts;
}

} // namespace wavesmith::host
