#include "host/io/fingerprint.hpp"

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <xxhash.h>

#include <mutex>

namespace wavesmith::host {

std::string fingerprint(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string file_fingerprint(const std::filesystem::path& file) {
  namespace mapped = boost::interprocess;
  try {
    const mapped::mapped_region region(mapped::file_mapping(file.c_str(), mapped::read_only),
                                       mapped::read_only);
    return fingerprint({static_cast<const char*>(region.get_address()), region.get_size()});
  } catch (const mapped::interprocess_exception& error) {
    refuse("cannot read {}: {}", file.string(), error.what());
  }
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
