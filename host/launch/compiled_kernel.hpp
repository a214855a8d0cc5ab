// Turns what an emitter gave into the files of a compiled kernel.
#pragma once

#include "core/pipeline/session.hpp"
#include "host/launch/launcher.hpp"

namespace wavesmith::host {

struct CompiledKernel {
  /// Names and bytes: the code first, and the kernel file with its [launch] table last.
  std::vector<std::pair<std::string, std::string>> files;
  /// Read back from that file, so that a fresh kernel is called just as a saved one is.
  Launcher launcher;

  const std::string& code() const { return files.front().second; }
};

CompiledKernel package_kernel(const core::Session& session, const formula::Signature& signature,
                              const std::string& emitter, const core::Exchange& emitted);

/// Adds the seals by which a later compile knows these files.
void seal_files(CompiledKernel& kernel);

/// For running the graph itself: what its header says of null tensors and the workspace.
Launcher graph_launcher(const core::Session& session, const formula::Signature& signature);

} // namespace wavesmith::host
