// The version of everything that users store. docs/compatibility.md says when to raise one.
#pragma once

#include <wavesmith/error.hpp>

namespace wavesmith::core {

struct Format {
  std::string_view name;
  int64_t version; ///< the one that is written; every one from 1 up to it is read

  /// Why something that gives this version cannot be read, or "". Pass 0 for what is no number.
  std::string objection(int64_t given) const {
    if (given < 1)
      return fmt::format("the format version of {} must be a whole number, from 1 up", name);
    if (given <= version)
      return "";
    return fmt::format("this is {} of version {}, and this wavesmith reads version {}; it needs a "
                       "newer wavesmith",
                       name, given, version);
  }
};

inline constexpr Format graph_format{"graph text", 1};
inline constexpr Format kernel_format{"a kernel file", 1};
inline constexpr Format launch_format{"a [launch] table", 1};
inline constexpr Format pipeline_format{"a pipeline file", 1};
inline constexpr Format target_format{"a target file", 1};
inline constexpr Format experiment_format{"an experiment file", 1};
inline constexpr Format results_format{"a sweep's result", 1};

} // namespace wavesmith::core
