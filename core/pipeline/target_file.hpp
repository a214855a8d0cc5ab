// Target files, as docs/targets.md describes them.
#pragma once

#include "core/pipeline/setting.hpp"

#include <memory>

namespace wavesmith::core {

struct TargetFile {
  Setting settings;
  Data data; ///< the same, for plugins
};

/// With the figures of one of its `products` in place of its own, unless that is empty. Refuses a
/// target that lacks a key or holds a wrong value.
std::shared_ptr<const TargetFile> read_target(const std::filesystem::path& file,
                                              const std::string& product);

} // namespace wavesmith::core
