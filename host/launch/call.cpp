#include "host/launch/call.hpp"

namespace wavesmith::host {

const ws_binding* Call::bind(const ws_run* run, const uint64_t* addresses) noexcept {
  Call& call = *static_cast<Call*>(run->host_data);
  try {
    for (const ws_tensor& tensor : std::span(run->tensors, run->tensor_count))
      call.parameters_[tensor.name].integer =
          static_cast<int64_t>(addresses[tensor.allocation] + tensor.offset);
    call.packed_ = call.launcher_.pack(call.parameters_);
    call.launches_.clear();
    call.maps_.clear();
    for (const PackedLaunch& launch : call.packed_)
      launch.lend(call.launches_, call.maps_);
    call.bound_.clear();
    for (const auto& [name, value] : call.parameters_)
      call.bound_.push_back({name.c_str(), value});
    call.binding_ = {sizeof(ws_binding),    static_cast<uint32_t>(call.launches_.size()),
                     call.launches_.data(), static_cast<uint32_t>(call.bound_.size()),
                     call.bound_.data(),    static_cast<uint32_t>(call.maps_.size()),
                     call.maps_.data()};
    return &call.binding_;
  } catch (const std::exception& error) {
    call.bind_failure_ = std::current_exception();
    call.context_->api->fail(call.context_, WS_REFUSED, error.what());
    return nullptr;
  }
}

core::Answer Call::run(core::Session& session, const core::Step& runner, std::string_view code,
                       uint32_t seed) {
  std::vector<ws_allocation> allocations;
  std::vector<ws_tensor> tensors;
  for (const TensorPlace& place : places_) {
    const size_t index =
        place.allocation.data == nullptr
            ? allocations.size()
            : std::ranges::find(allocations, place.allocation.data, &ws_allocation::data) -
                  allocations.begin();
    if (index == allocations.size())
      allocations.push_back(place.allocation);
    tensors.push_back({place.name.c_str(), static_cast<uint32_t>(index), place.is_output ? 1U : 0U,
                       place.offset, place.row_bytes,
                       static_cast<uint32_t>(place.outer_sizes.size()), place.outer_sizes.data(),
                       place.outer_strides.data()});
  }
  context_ = session.graph().context();
  try {
    return session.run(runner, {.struct_size = sizeof(ws_run),
                                .seed = seed,
                                .code = code.data(),
                                .code_bytes = code.size(),
                                .allocation_count = static_cast<uint32_t>(allocations.size()),
                                .tensor_count = static_cast<uint32_t>(tensors.size()),
                                .allocations = allocations.data(),
                                .tensors = tensors.data(),
                                .bind = bind,
                                .host_data = this});
  } catch (const Error&) {
    // A launch that cannot be described is not the runner's fault.
    if (bind_failure_)
      std::rethrow_exception(bind_failure_);
    throw;
  }
}

} // namespace wavesmith::host
