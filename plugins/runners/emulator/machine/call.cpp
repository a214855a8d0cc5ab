#include "machine/call.hpp"

#include "machine/global_memory.hpp"

namespace emulator {
namespace {

CodeObject load_for(const ws_run& run, std::string_view target) {
  CodeObject object =
      load_code_object({static_cast<const u8*>(run.code), run.code_bytes}, image_base);
  if (object.processor != target)
    refuse("the code object is for {}, but the target is {}", object.processor, target);
  return object;
}

} // namespace

Call::Call(const ws_run& run, const Bind& bind, std::string_view target)
    : run(run), object(load_for(run, target)), program(object) {
  constexpr u64 spacing = u64{1} << 32;
  u64 unused = spacing;
  for (const ws_allocation& allocation : std::span(run.allocations, run.allocation_count)) {
    addresses.push_back(allocation.data != nullptr ? reinterpret_cast<u64>(allocation.data)
                                                   : unused);
    unused += round_up(allocation.bytes, spacing);
  }
  const ws_binding& binding = bind(addresses);
  launches = {binding.launches, binding.launch_count};
}

} // namespace emulator
