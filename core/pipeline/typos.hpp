// Misspelt keys in tables to which plugins may add keys of their own.
#pragma once

#include "core/pipeline/setting.hpp"

#include <wavesmith/draft/suggest.hpp>

namespace wavesmith::core {

/// Only a near miss of an absent key counts as a typo.
inline void refuse_typos(const Setting& table, const std::vector<std::string>& keys) {
  for (const Setting& item : table.table()) {
    if (std::ranges::find(keys, item.key) != keys.end())
      continue;
    for (const std::string& key : keys)
      if (table.find(key) == nullptr && edit_distance(item.key, key) <= 2)
        item.refuse("unknown key '{}'; did you mean '{}'?", item.key, key);
  }
}

} // namespace wavesmith::core
