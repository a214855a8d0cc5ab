// A compiled kernel, read from its files.
#pragma once

#include "core/pipeline/session.hpp"
#include "host/launch/promises.hpp"

namespace wavesmith::python {

class Code {
  core::Session session_; // which the members below are read from

public:
  explicit Code(const std::filesystem::path& file);

  const core::Setting& source() const { return session_.source(); }

  const std::filesystem::path path;
  const std::string text;
  const formula::Signature signature;
  const host::Launcher launcher;
  const host::Promises promises;
  const std::string bytes;
};

/// Runs a call whose tensors are in this process, with the runner of the kernel's target. Returns
/// its findings.
std::vector<std::string> emulate(const Code& code, host::Slots values,
                                 const std::filesystem::path& root,
                                 const std::vector<std::string>& settings);

} // namespace wavesmith::python
