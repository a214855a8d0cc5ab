#include "host/io/fingerprint.hpp"

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <xxhash.h>

#include <mutex>
#include <ostream>

namespace wavesmith::host {
namespace {

std::string text_of(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

class Hasher {
public:
  Hasher() {
    if (XXH3_128bits_reset(state_.get()) != XXH_OK)
      throw std::bad_alloc();
  }
  void add(const void* bytes, size_t count) { XXH3_128bits_update(state_.get(), bytes, count); }
  std::string text() const { return text_of(XXH3_128bits_digest(state_.get())); }

private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  XXH3_freeState};
};

/// Passes all on to a stream, which keeps any error.
struct HashingBuffer : std::streambuf {
  explicit HashingBuffer(std::ostream& stream) : next(stream) {}
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    hasher.add(bytes, count);
    next.write(bytes, count);
    return count;
  }
  int_type overflow(int_type letter) override {
    const char byte = traits_type::to_char_type(letter);
    xsputn(&byte, 1);
    return letter;
  }

  std::ostream& next;
  Hasher hasher;
};

} // namespace

std::string fingerprint(std::string_view bytes) {
  return text_of(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string file_fingerprint(const std::filesystem::path& file, size_t left_out) {
  Hasher hasher;
  // Mapping is quicker than reading, and a piece at a time it takes little memory.
  namespace mapped = boost::interprocess;
  constexpr size_t piece = 2 << 20;
  try {
    const mapped::file_mapping whole(file.c_str(), mapped::read_only);
    const size_t size = std::max<size_t>(std::filesystem::file_size(file), left_out) - left_out;
    for (size_t start = 0; start < size; start += piece) {
      const mapped::mapped_region region(whole, mapped::read_only, start,
                                         std::min(piece, size - start));
      hasher.add(region.get_address(), region.get_size());
    }
  } catch (const mapped::interprocess_exception& error) {
    refuse("cannot read {}: {}", file.string(), error.what());
  }
  return hasher.text();
}

std::string write_fingerprinted(std::ostream& stream,
                                const std::function<void(std::ostream&)>& write) {
  HashingBuffer buffer(stream);
  std::ostream through(&buffer);
  write(through);
  return buffer.hasher.text();
}

std::string plugin_fingerprint(const core::Plugin& plugin) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::string> known;
  const std::scoped_lock lock(mutex);
  std::string& hash = known[plugin.file];
  if (hash.empty())
    hash = file_fingerprint(plugin.file);
  return hash;
}

} // namespace wavesmith::host
