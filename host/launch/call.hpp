// Hands one call of a kernel to a runner plugin.
#pragma once

#include "core/pipeline/session.hpp"
#include "host/launch/launcher.hpp"

#include <exception>

namespace wavesmith::host {

/// A ws_tensor that owns its lists. All count bytes, but for the sizes.
struct TensorPlace {
  std::string name;
  bool is_output;
  ws_allocation allocation;
  uint64_t offset;
  uint64_t row_bytes;
  std::vector<uint64_t> outer_sizes;
  std::vector<uint64_t> outer_strides;
};

class Call {
public:
  /// The address of a tensor that is never added keeps the value that it has in `parameters`.
  Call(const Launcher& launcher, Parameters parameters)
      : launcher_(launcher), parameters_(std::move(parameters)) {}

  void add(TensorPlace place) { places_.push_back(std::move(place)); }
  core::Answer run(core::Session& session, const core::Step& runner, std::string_view code,
                   uint32_t seed);
  /// As the runner last asked for them.
  const std::vector<PackedLaunch>& launches() const { return packed_; }

private:
  static const ws_binding* bind(const ws_run* run, const uint64_t* addresses) noexcept;

  const Launcher& launcher_;
  Parameters parameters_;
  std::vector<TensorPlace> places_;

  // What the runner is lent.
  ws_context* context_ = nullptr;
  std::vector<PackedLaunch> packed_;
  std::vector<ws_launch> launches_;
  std::vector<ws_tensor_map> maps_;
  std::vector<ws_parameter> bound_;
  ws_binding binding_{};
  std::exception_ptr bind_failure_;
};

} // namespace wavesmith::host
