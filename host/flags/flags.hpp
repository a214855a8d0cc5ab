// What the command line says, before any of it is checked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wavesmith::host {

/// The sizes, layouts and contents of one run.
struct DataFlags {
  std::vector<std::string> sizes;
  std::vector<std::string> scalars;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> strides;
  std::vector<std::string> offsets;
  std::vector<std::string> fills;
  std::vector<std::string> nulls;
  std::vector<std::string> aliases;
  uint32_t seed = 0;
  bool model = false;     ///< only the timing is modelled, so tensors have no contents
  bool time_only = false; ///< a device only times it, so nothing is expected of the results
};

inline constexpr int default_time_limit = 60;

/// Which step of a pipeline is running.
struct alignas(8) Position {
  int step = -1; ///< counts the planned steps; negative for none
  int attempt = 0;
};

struct Fault {
  std::string message;
  Position position;
};

struct Flags {
  std::string file;                  ///< for `plugins`, the plugin's name
  std::optional<std::string> source; ///< the file's text, if it is not to be read
  std::string installation;          ///< its root, if it is not the executable's
  std::string output;
  std::string name;
  std::string target;
  std::string runner;
  std::vector<std::string> plugin_path;
  bool json = false;
  bool force = false; ///< an output may replace a file that is not wavesmith's own
  std::string draw;   ///< for `opt`: which graph, if any
  bool no_fold = false;
  bool machine = false; ///< for `new-pass`

  std::string pipeline;
  std::vector<std::string> settings;
  std::vector<std::string> skips;
  std::vector<std::string> passes;
  bool no_passes = false;
  std::string until;
  std::vector<std::string> for_sizes;
  std::string invariant;
  std::vector<std::string> dump_after;
  bool diff = false;
  bool time_passes = false;
  bool check_each = false;
  bool print_pipeline = false;
  bool remarks = false;
  std::optional<double> time_limit; ///< seconds for each step
  /// The flags given that mean something only if a pipeline runs, apart from --set.
  std::vector<std::string> pipeline_flags;

  DataFlags data;

  size_t jobs = 0; ///< these five are for `sweep`
  std::string shard;
  bool retry_failed = false;
  bool merge = false;
  std::vector<std::string> shard_folders;

  // No user sets these.
  int attempt = 0;                   ///< at the pipeline; see job/attempt.hpp
  std::vector<std::string> refusals; ///< that ended the earlier attempts
  /// A sweep's copies of plugins. With these, a plugin folder may be missing.
  std::vector<std::string> kept_plugins;
  int stop_before = -1;             ///< the step for which to save a reproducer
  std::optional<Fault> after_fault; ///< what ended the process that this one replaces
  std::vector<const char*> words;   ///< the command line itself
};

} // namespace wavesmith::host
