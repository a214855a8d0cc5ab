// The values of flags that take NAME=VALUE.
#pragma once

#include <wavesmith/error.hpp>

#include <vector>

namespace wavesmith::host {

struct Assignment {
  std::string flag;
  std::string name;
  std::string value;
  size_t position; ///< of the name among the known ones

  int64_t integer(int64_t max) const;
  std::vector<int64_t> integers(int64_t max) const;
  double real() const;
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    wavesmith::refuse("{} {}{}{}: {}", flag, name, value.empty() ? "" : "=", value,
                      fmt::format(format, std::forward<Args>(args)...));
  }
};

enum class Values {
  Numbers, ///< commas separate the assignments, and the numbers of a list
  Paths,   ///< only a comma after .npy separates them
  None     ///< names alone, separated by commas
};

/// The last value for each name. `known` lists the names, and `noun` says what they name.
std::vector<Assignment> parse_assignments(const std::string& flag,
                                          const std::vector<std::string>& uses,
                                          const std::vector<std::string>& known,
                                          std::string_view noun, Values values = Values::Numbers);

} // namespace wavesmith::host
