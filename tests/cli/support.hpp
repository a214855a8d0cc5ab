// What the command-line tests share.
#pragma once

#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

/// A folder to run commands in, so that messages name files by short paths. It starts with
///   gemm.graph         an untiled GEMM that the interpreter runs
///   scale.toml         Z[i,j] = a * X[i,j]
///   two_kernels.graph  the same, by way of a copy in the workspace
///   mock.toml          a target whose emitter and runner are the mocks
class Workplace : public TemporaryFolder {
public:
  Workplace();

  /// Runs wavesmith there, with the test plugins in WAVESMITH_PLUGIN_PATH.
  Outcome run(const std::string& arguments) const;
  /// The message of a command that must end with `status`, say one thing and write nothing.
  std::string failure(const std::string& arguments, int status = 2) const;
  /// Replaces the first `from` in a file.
  void edit(std::string_view name, std::string_view from, std::string_view to) const;

private:
  TemporaryFolder scratch_; ///< the commands' own temporary folder
};

/// The names in a report's `passes`, separated by spaces.
std::string pass_names(const Outcome& outcome);
