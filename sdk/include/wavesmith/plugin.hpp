// Defining a plugin in C++:
//
//   void my_pass(wavesmith::Graph graph) { ... }
//
//   WAVESMITH_PLUGIN(.name = "MyPass", .version = "1.0", .summary = "...", .role = WS_PASS,
//                    .needs = "tiled", .apply = wavesmith::entry<my_pass>)
//
// Options go between `role` and `needs`, as WAVESMITH_OPTIONS(array of ws_option), and functions
// last, as WAVESMITH_FUNCTIONS(array of ws_function).
#pragma once

#include <wavesmith/c/plugin.h>
#include <wavesmith/graph.hpp>

#include <iterator>

namespace wavesmith {

/// Adapts a function that takes a Graph first to the C ABI, which no exception may cross.
template <auto Function, class... Args> void entry(ws_context* context, Args... args) noexcept {
  try {
    Function(Graph(context), args...);
  } catch (const Error& error) {
    context->api->fail_at(context, error.failure(), error.what(), error.frames().data(),
                          error.frames().size());
  } catch (const std::exception& error) {
    context->api->fail(context, WS_FAILED, error.what());
  } catch (...) {
    context->api->fail(context, WS_FAILED, "it threw something that is not an exception");
  }
}

/// Tells the host where a runner put the allocations, and gets what depends on that.
inline const ws_binding& bind_addresses(Graph graph, const ws_run& run,
                                        const std::vector<uint64_t>& addresses) {
  const ws_binding* binding = run.bind(&run, addresses.data());
  if (binding == nullptr)
    detail::throw_error(graph.context());
  return *binding;
}

namespace detail {
constexpr ws_plugin copying_lists(ws_plugin plugin) {
  plugin.copies_lists = 1;
  return plugin;
}
} // namespace detail

} // namespace wavesmith

#define WAVESMITH_OPTIONS(array) .option_count = std::size(array), .options = std::data(array)

#define WAVESMITH_FUNCTIONS(array) .functions = std::data(array), .function_count = std::size(array)

#define WAVESMITH_PLUGIN(...)                                                                      \
  WS_EXPORT constinit const ws_plugin wavesmith_plugin =                                           \
      wavesmith::detail::copying_lists({WS_PLUGIN_HEADER, __VA_ARGS__});
