#include "core/verify/properties.hpp"

#include "core/graph/store.hpp"
#include "core/text/code_text.hpp"

#include <wavesmith/find.hpp>
#include <wavesmith/tiles.hpp>

namespace wavesmith::core {
namespace {

bool uses(Op op, bool (*is_meant)(Coord)) {
  bool found = false;
  for (const auto& [role, coordinate] : op.connections())
    found = found || is_meant(coordinate);
  return found;
}

bool reads_parameter(Op op) {
  bool found = false;
  visit_exprs(op.attributes(), [&](Expr expr) {
    for (const Coord used : references(expr))
      found = found || used.is("Parameter");
  });
  return found;
}

bool goes_against(Op op, std::string_view property) {
  if (property == "nested")
    return op.is("Kernel") && op.get("unplanned").boolean_or(false);
  if (property == "contractions_lowered")
    return op.is("TensorContraction");
  if (property == "distributed")
    return uses(op, [](Coord tile) { return tile.is("MacroTile"); });
  if (property == "reductions_lowered")
    return op.is("Reduce") || op.is("ReduceBlocks");
  if (property == "lds_allocated")
    return uses(op, [](Coord lds) { return lds.is("LDS") && !lds.get("address"); });
  if (property == "single_accesses")
    return is_access(op) && !open_dims(op, dims_of(op.connection("tile"))).empty();
  if (property == "addressed")
    return is_access(op) && !op.get("offset");
  if (property == "arguments_lowered")
    return (op.is("Assign") || op.is("Conditional") || op.is("ForLoop")) && reads_parameter(op);
  return property == "selected" && op.is("Kernel") &&
         code_of(store_of(op.context()), op.raw()).count == 0;
}

bool goes_against(const ws_instruction& instruction, std::string_view property) {
  if (property == "allocated")
    return std::ranges::any_of(std::span(instruction.operands, instruction.operand_count),
                               &ws_operand::is_virtual);
  return property == "waits_inserted" && std::string_view(instruction.opcode) == "await";
}

} // namespace

std::string evidence_against(Graph graph, std::string_view property) {
  for (const Op op : graph.ops()) {
    if (goes_against(op, property))
      return op.text();
    const ws_code code = op.is("Kernel") ? code_of(store_of(graph), op.raw()) : ws_code{};
    for (const ws_instruction& instruction : std::span(code.items, code.count))
      if (goes_against(instruction, property))
        return print_instruction(graph, instruction);
  }
  return "";
}

} // namespace wavesmith::core
