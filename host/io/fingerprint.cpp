#include "host/io/fingerprint.hpp"

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <xxhash.h>

#include <mutex>

namespace wavesmith::host {
namespace {

std::string text_of(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

} // namespace

std::string fingerprint(std::string_view bytes) {
  return text_of(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string file_fingerprint(const std::filesystem::path& file) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  if (XXH3_128bits_reset(state.get()) != XXH_OK)
    throw std::bad_alloc();
  // Mapping is quicker than reading, and a piece at a time it takes little memory.
  namespace mapped = boost::interprocess;
  constexpr size_t piece = 2 << 20;
  try {
    const mapped::file_mapping whole(file.c_str(), mapped::read_only);
    for (size_t start = 0, size = std::filesystem::file_size(file); start < size; start += piece) {
      const mapped::mapped_region region(whole, mapped::read_only, start,
                                         std::min(piece, size - start));
      XXH3_128bits_update(state.get(), region.get_address(), region.get_size());
    }
  } catch (const mapped::interprocess_exception& error) {
    refuse("cannot read {}: {}", file.string(), error.what());
  }
  return text_of(XXH3_128bits_digest(state.get()));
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
