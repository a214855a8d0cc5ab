#include "unread.hpp"

#include "folding.hpp"

#include <wavesmith/clone.hpp>
#include <wavesmith/draft/workspace.hpp>

namespace wavesmith::folding {

void record_unread_tensors(const std::set<Op>& dead, Expr scalar) {
  const Graph graph(scalar.context());
  std::map<std::string, Expr> conditions;
  for (const auto& [name, condition] : graph.root().get("read_if").entries())
    conditions.emplace(name, condition.expr());
  // Several Tensors may be views of one parameter.
  std::map<std::string, bool> is_unread;
  for (const auto& [storage, users] : users_by_storage(graph))
    if (storage.is("Tensor") && !is_in_workspace(storage))
      for (const Coord address : references(storage.get("base").expr()))
        is_unread.emplace(address.name(), true).first->second &=
            std::ranges::all_of(users, [&, &tensor = storage](Op op) {
              return dead.contains(op) && op.connection("tensor") == tensor; // unlike a lookup
            });
  for (const auto& [name, unread] : is_unread)
    if (unread) {
      Expr& condition = conditions.emplace(name, graph.boolean(true)).first->second;
      condition = condition & not_equal(scalar, 0);
    }
  if (!conditions.empty())
    graph.root().set("read_if", Fields(conditions.begin(), conditions.end()));
}

void mask_load(Op load, Expr scalar) {
  const Graph graph(load.context());
  const Coord tensor = load.connection("tensor");
  const Coord view = graph.add_coordinate("Tensor", tensor.name(), fields_of(tensor.attributes()));
  std::vector<Expr> sizes = tensor.get("sizes").exprs();
  if (sizes.empty()) {
    sizes.push_back(graph.integer(1));
    view.set("strides", sizes);
    load.set("index", std::vector{0});
  }
  sizes.front() = select(equal(scalar, 0), graph.integer(0), sizes.front());
  load.connect("tensor", view.set("sizes", sizes)).unset("inside");
  graph.remark("if {} == 0, the loads of {} are masked", scalar.text(), tensor.name());
}

void spare_earlier_kernels(Expr scalar) {
  const Graph graph(scalar.context());
  const std::set<Op> dead = dead_operations(graph.root(), scalar);
  bool has_masked = false;
  for (const Op kernel : graph.ops("Kernel")) {
    const std::set<Op> dead_within = dead_operations(kernel, scalar);
    for (const Op load : kernel.descendants("LoadTiled"))
      if (dead.contains(load) && !dead_within.contains(load) &&
          !is_in_workspace(load.connection("tensor"))) {
        mask_load(load, scalar);
        has_masked = true;
      }
  }
  if (has_masked)
    record_unread_tensors(dead, scalar);
}

} // namespace wavesmith::folding
