// Turns a kernel file's formula into whole-tensor operations, and leaves every plan to the passes.
#include "evaluator.hpp"

#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

void translate(Graph graph) {
  const formula::Signature formula(graph.root().attributes());
  frontend::Tensors tensors(graph, formula);
  frontend::Evaluator evaluator(tensors);
  for (const formula::Statement& statement : formula.statements)
    if (const Coord output = tensors.find(statement.target.name))
      evaluator.store(statement, output);
  evaluator.finish();
}

void build_graph(Graph graph) {
  try {
    translate(graph);
  } catch (const formula::KeyError& refusal) {
    graph.report("refused_line", refusal.line());
    throw;
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "Formula", .version = "2.0",
                 .summary = "Builds whole-tensor operations from a formula in index notation",
                 .role = WS_FRONTEND, .apply = entry<build_graph>)
