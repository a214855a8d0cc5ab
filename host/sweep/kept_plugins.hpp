// A sweep keeps copies of the plugins that are not shipped, so that its folder stands by itself.
#pragma once

#include <filesystem>
#include <vector>

namespace wavesmith::host::sweep {

/// Where they lie in a sweep's folder. Two pipelines may have different plugins of one name, so
/// each has a place of its own. `pipeline` is as the experiment gives it.
std::filesystem::path kept_plugins_place(const std::string& pipeline);

/// Each copy appears whole or not at all.
void keep_plugins(const std::vector<std::filesystem::path>& files,
                  const std::filesystem::path& place);

} // namespace wavesmith::host::sweep
