// Lets a pass see through a plugin's own kind of operation, where that holds just one access to a
// tensor. While the pass runs, the access stands bare and carries its wrapper as an attribute.
// Afterwards it, and every copy that the pass has made of it, is wrapped again.
#pragma once

#include <wavesmith/rewire.hpp>

namespace wavesmith {

inline bool is_wrapper(Op op) {
  constexpr std::array built_in{"Kernel", "ForLoop", "Conditional", "Instruction"};
  return !op.is("Root") && std::ranges::count(built_in, op.kind()) == 0;
}

/// For a pass that runs under through_wrappers().
inline bool is_wrapped(Op access) { return bool(access.get("wrapped_in")); }

namespace detail {

inline std::vector<Op> tensor_accesses(Graph graph) {
  std::vector<Op> accesses = graph.ops("LoadTiled");
  std::ranges::copy(graph.ops("StoreTiled"), std::back_inserter(accesses));
  return accesses;
}

/// Returns whether it could: the wrapper must use nothing but the access's own tile and tensor.
inline bool take_wrapper_off(Op access) {
  const Op wrapper = access.parent();
  if (!is_wrapper(wrapper) || wrapper.body().ops().size() != 1)
    return false;
  Fields roles;
  for (const auto& [role, storage] : wrapper.connections()) {
    if (storage != access.connection("tile") && storage != access.connection("tensor"))
      return false;
    roles.emplace_back(role, storage == access.connection("tile") ? "tile" : "tensor");
  }
  access.set(
      "wrapped_in",
      Fields{{"kind", wrapper.kind()}, {"roles", roles}, {"attributes", wrapper.attributes()}});
  replace(wrapper, {access});
  return true;
}

inline void put_wrapper_on(Op access) {
  const Value kept = access.get("wrapped_in");
  access.unset("wrapped_in");
  const Op wrapper = wavesmith::wrap({access}, std::string(kept["kind"].string()).c_str(), {});
  for (const auto& [key, value] : kept["attributes"].entries())
    wrapper.set(std::string(key).c_str(), value);
  for (const auto& [role, own] : kept["roles"].entries())
    wrapper.connect(std::string(role).c_str(),
                    access.connection(std::string(own.string()).c_str()));
  // These say which elements of the tile it touches.
  for (const char* key : {"at", "width"})
    wrapper.set(key, access.get(key));
}

} // namespace detail

/// For a plugin's descriptor: `.apply = entry<through_wrappers<my_pass>>`.
template <void (*Pass)(Graph)> void through_wrappers(Graph graph) {
  bool has_any = false;
  for (const Op access : detail::tensor_accesses(graph))
    has_any = detail::take_wrapper_off(access) || has_any;
  Pass(graph);
  if (has_any)
    for (const Op access : detail::tensor_accesses(graph))
      if (is_wrapped(access))
        detail::put_wrapper_on(access);
}

} // namespace wavesmith
