// A [launch] table: how to call a compiled kernel.
#pragma once

#include "core/abi/context.hpp"
#include "core/pipeline/setting.hpp"
#include "host/launch/evaluation.hpp"

#include <wavesmith/c/runner.h>
#include <wavesmith/draft/formula/parameters.hpp>

#include <map>

namespace wavesmith::host {

using formula::workspace_name;

/// One launch, with its arguments as the kernel will see them.
struct PackedLaunch {
  size_t number; ///< in the table
  std::string symbol;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> workgroup;
  uint32_t dynamic_lds;
  std::string arguments;
  std::vector<ws_tensor_map> tensor_maps;

  /// Appends it to the lists of a call.
  void lend(std::vector<ws_launch>& launches, std::vector<ws_tensor_map>& maps) const;
};

class Launcher {
public:
  /// Checks the whole table. One without `code` describes a graph, and has no launches.
  Launcher(const core::Setting& table, const formula::Signature& signature);

  // These two are asked before any address is known.
  bool reads(const std::string& tensor, const Parameters& parameters) const;
  int64_t workspace_bytes(const Parameters& parameters) const;
  /// Refuses a call that breaks a requirement, and a value that does not fit its place.
  std::vector<PackedLaunch> pack(const Parameters& parameters) const;

  // The same for values that are worked out already.
  const Evaluation& evaluation() const { return evaluation_; }
  std::optional<size_t> read_if(const std::string& tensor) const;
  bool may_need_workspace() const { return workspace_bytes_.has_value(); }
  int64_t workspace_bytes(const Slots& values) const;
  std::vector<PackedLaunch> pack(const Slots& values) const;

  /// The symbol and the workgroup of each launch.
  std::vector<std::pair<std::string, std::array<uint32_t, 3>>> kernels() const;
  std::vector<std::vector<Expr>> grids() const;
  /// The different ones that launches have as `when`.
  std::vector<Expr> conditions() const;
  /// Those of all grids, arguments and strides of tensor maps.
  std::vector<Expr> expressions() const;

private:
  struct Written {
    Expr expr;
    size_t slot;
    core::Setting source;

    int64_t integer(const Slots& values, int64_t min, int64_t max, std::string_view what) const;
  };
  struct ArgumentType;
  struct Argument {
    int64_t offset;
    const ArgumentType* type;
    Written value;
    ws_type value_type;
  };
  /// The lists start at the contiguous axis.
  struct TensorMap {
    ws_tensor_map fixed;
    Written base;
    std::vector<Written> sizes;
    std::vector<Written> strides;

    ws_tensor_map at(const Slots& values) const;
  };
  struct Launch {
    std::string symbol;
    std::optional<Written> when;
    std::vector<Written> grid;
    std::array<uint32_t, 3> workgroup{1, 1, 1};
    Written dynamic_lds;
    std::vector<Argument> arguments;
    std::vector<TensorMap> tensor_maps;
  };

  Written read_expression(const core::Setting& setting);
  Written read_integer(const core::Setting& setting);
  Written read_without_addresses(const core::Setting& setting);
  Written read_condition(const core::Setting& setting, std::string_view key);
  Argument read_argument(const core::Setting& entry, const std::vector<Argument>& earlier);
  TensorMap read_tensor_map(const core::Setting& entry, const Launch& launch);
  Launch read_launch(const core::Setting& table);

  core::Context context_;
  Evaluation evaluation_;
  std::vector<std::string> addresses_;
  std::vector<Launch> launches_;
  std::map<std::string, Written> read_if_;
  std::vector<std::pair<Written, std::string>> requirements_; ///< each with its message
  std::optional<Written> workspace_bytes_;
};

} // namespace wavesmith::host
