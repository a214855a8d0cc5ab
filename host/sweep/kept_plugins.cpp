#include "host/sweep/kept_plugins.hpp"

#include "host/io/fingerprint.hpp"
#include "host/io/output_files.hpp"

#include <fstream>

namespace wavesmith::host::sweep {

namespace fs = std::filesystem;

fs::path kept_plugins_place(const std::string& pipeline) {
  return fs::path("plugins") / fingerprint(pipeline).substr(0, 12);
}

void keep_plugins(const std::vector<fs::path>& files, const fs::path& place) {
  OutputStreams copies;
  for (const fs::path& file : files) {
    const fs::path copy = place / file.filename();
    if (!fs::is_regular_file(copy) || file_fingerprint(copy) != file_fingerprint(file))
      copies.emplace_back(copy, [file](std::ostream& stream) {
        if (fs::file_size(file) != 0)
          stream << std::ifstream(file, std::ios::binary).rdbuf();
      });
  }
  write_streams(copies, anything);
}

} // namespace wavesmith::host::sweep
