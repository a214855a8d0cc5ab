// What a kernel asks of its caller and of the machine.
#include "select.hpp"

#include <wavesmith/draft/emitting.hpp>

namespace amdgpu {

using namespace wavesmith;

Interface describe_interface(const Survey& survey, std::string symbol) {
  const Op kernel = survey.kernel();
  const Target target{Graph(kernel.context())};
  Interface interface{std::move(symbol),
                      static_cast<int>(kernel.get("waves").integer()),
                      static_cast<int>(kernel.get("grid").items().size()),
                      {},
                      lds_in_use(survey.lds_buffers(), target)};
  for (const auto& [argument, type, offset, bytes] : lay_out_arguments(kernel))
    interface.arguments.push_back({argument.name(), std::string(type), offset, bytes});
  return interface;
}

} // namespace amdgpu
