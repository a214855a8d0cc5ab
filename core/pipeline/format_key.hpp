// The key `format` of TOML files.
#pragma once

#include "core/formats.hpp"
#include "core/pipeline/setting.hpp"

namespace wavesmith::core {

/// Call it before looking at any other key, which a newer version may have added or changed.
inline void check_format(const Setting& table, const Format& format) {
  const Setting* given = table.find("format");
  if (given == nullptr)
    return;
  const std::string objection =
      format.objection(given->kind == WS_VALUE_INTEGER ? given->scalar.integer : 0);
  if (!objection.empty())
    given->refuse("{}", objection);
}

} // namespace wavesmith::core
