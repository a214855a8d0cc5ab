// Emits the code and the launches that MockRunner takes, whatever the graph's kernels hold.
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

void emit(Graph graph) {
  const auto argument = [&](int offset, const char* type, const char* value) {
    return Fields{{"offset", offset}, {"type", type}, {"value", graph.parse(value)}};
  };
  graph.emit_file(".code", "right");
  graph.emit_file(".s", "; right");
  for (size_t kernel = 0; kernel < graph.ops("Kernel").size(); ++kernel)
    graph.emit_launch(
        {{"symbol", graph.root().get("name")},
         {"workgroup", std::vector{64, 1, 1}},
         {"grid", std::vector{graph.parse("i"), graph.integer(1), graph.integer(1)}},
         {"dynamic_lds", 0},
         {"arguments",
          std::vector{argument(0, "ptr", "X"), argument(8, "ptr", "Z"),
                      argument(16, "i64", "stride(X, i)"), argument(24, "i64", "stride(Z, i)"),
                      argument(32, "i32", "j"), argument(36, "f32", "a")}}});
}

void assemble(Graph graph, const char* text, const char* file) {
  if (!std::string_view(text).starts_with("; "))
    refuse("{}:1: expected a semicolon", file);
  graph.emit_file(".code", text + 2);
}

} // namespace

WAVESMITH_PLUGIN(.name = "MockEmitter", .version = "1.0", .summary = "Emits for MockRunner",
                 .role = WS_EMITTER, .apply = entry<emit>, .assemble = entry<assemble>)
