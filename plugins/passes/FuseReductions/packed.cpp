#include "packed.hpp"

#include "products.hpp"
#include "values.hpp"

#include <wavesmith/draft/workspace.hpp>

namespace wavesmith::fusion {

namespace {

/// The axis along which a kernel's lanes will hold runs of `group` elements, if there is one.
Coord vector_axis(Op kernel, int64_t group) {
  const Graph graph(kernel.context());
  if (const Ops products = kernel.descendants("TensorContraction"); !products.empty()) {
    const Coord sum = result_of(products.front());
    const auto has_short_runs = [&](const MatrixInstruction& one) {
      return bit_size(one.d.type()) == bit_size(sum.type()) &&
             std::max(run_length(graph, one.d, 0), run_length(graph, one.d, 1)) % group != 0;
    };
    return std::ranges::any_of(possible_instructions(products.front()), has_short_runs)
               ? Coord()
               : rows_and_columns(products.front())[1];
  }
  const Axes axes = kernel.descendants("Reduce").empty()
                        ? axes_of_access(kernel.descendants("StoreTiled").front())
                        : memory_order({kernel}, space_of(kernel));
  return axes.empty() ? Coord() : axes.back();
}

bool stores_whole_groups(Op store) {
  const Op kernel = enclosing(store, "Kernel");
  const Coord tensor = store.connection("tensor");
  const int64_t group = group_size(tensor.type());
  const Coord axis = contiguous_axis(store);
  if (!axis || axis != vector_axis(kernel, group) ||
      (store.get("valid") && is_in(axes_in({store.get("valid").expr()}), axis)))
    return false;
  const std::vector<Expr> index = store.get("index").exprs();
  const auto is_loaded = [](Expr entry) {
    return !of_kind(references(entry), "MacroTile").empty();
  };
  if (is_in(axes_in({index.begin(), index.end() - 1}), axis) ||
      std::ranges::any_of(index, is_loaded))
    return false;
  if (index.back() == axis)
    return axis.size() == tensor.get("sizes").exprs().back();
  // No tile is longer than a block, so none has to be masked within one. An axis that is only
  // shifted is no block.
  const auto block = static_cast<uint64_t>(axis.size().constant().value_or(0));
  return kernel.descendants("TensorContraction").empty() && std::has_single_bit(block) &&
         block % group == 0 && !(index.back() - axis).constant() &&
         (index.back() - axis).is_multiple_of(group);
}

bool fills_tensor(Op store) {
  const std::vector<Expr> index = store.get("index").exprs();
  const Axes axes = axes_of_access(store);
  return !store.get("valid") && index.size() == axes.size() &&
         std::ranges::equal(index, store.connection("tensor").get("sizes").exprs(),
                            [&](Expr entry, Expr size) {
                              return is_in(axes, coordinate_of(entry)) &&
                                     coordinate_of(entry).size() == size;
                            }) &&
         axes_in(index).size() == axes.size();
}

/// It fills up the last group of each row with zeros.
Op add_copying_kernel(Coord from, Coord to) {
  const Graph graph(from.context());
  std::vector<Expr> sizes = to.get("sizes").exprs();
  sizes.back() = ceil_div(sizes.back(), group_size(to.type())) * group_size(to.type());
  if (sizes != to.get("sizes").exprs())
    to = graph.add_coordinate("Tensor", to.name(), fields_of(to.attributes())).set("sizes", sizes);
  Axes axes;
  for (const Expr size : sizes)
    axes.push_back(graph.add_dimension(fmt::format("{}_axis{}", to.name(), axes.size()), size));
  const std::vector<Expr> index(axes.begin(), axes.end());
  const Op kernel = graph.root().body().add("Kernel", {{"waves", 1}, {"grid", std::vector{1}}});
  const Coord loaded = add_macro_tile(graph, from.name(), from.type(), axes);
  const Coord stored = add_macro_tile(graph, to.name(), to.type(), axes);
  chain({add_access(kernel.body(), "LoadTiled", loaded, from, index),
         add_assign(kernel.body(), stored, convert(to.type(), loaded)),
         add_access(kernel.body(), "StoreTiled", stored, to, index)});
  return kernel;
}

void store_unpacked(Coord tensor, const Ops& stores) {
  const Graph graph(tensor.context());
  const bool is_filled = std::ranges::any_of(stores, fills_tensor);
  const bool is_single = tensor.get("sizes").items().empty();
  if (is_single)
    tensor = graph.add_coordinate("Tensor", tensor.name(), fields_of(tensor.attributes()))
                 .set("sizes", std::vector{1})
                 .set("strides", std::vector{1});
  const Coord wide =
      add_workspace_array(graph, tensor.name() + "_unpacked", WS_F16, tensor.get("sizes").exprs());
  for (const Op store : stores) {
    const Coord copy = add_macro_tile(graph, wide.name(), WS_F16, axes_of_access(store));
    const Op first = store.parent().descendants("StoreTiled").front();
    insert_before(first,
                  add_assign(store.region(), copy, convert(WS_F16, store.connection("tile"))));
    store.connect("tile", copy).connect("tensor", wide);
    if (is_single)
      store.set("index", std::vector{0});
  }
  if (!is_filled)
    insert_before(enclosing(stores.front(), "Kernel"), add_copying_kernel(tensor, wide));
  insert_after(enclosing(stores.back(), "Kernel"), add_copying_kernel(wide, tensor));
  graph.remark("{} is packed by a kernel of its own", tensor.name());
}

} // namespace

void pack_apart(Graph graph) {
  // A tensor that has no axes may stand twice, so it goes by its address.
  std::vector<Expr> bases;
  const Ops all = graph.ops("StoreTiled");
  for (const Op store : all)
    if (bit_size(store.connection("tensor").type()) < 8)
      add_once(bases, store.connection("tensor").get("base").expr());
  // A wider array can change the axis that a kernel's lanes follow, so the others are seen again.
  for (auto base = bases.begin(); base != bases.end();) {
    Ops stores = all;
    std::erase_if(stores,
                  [&](Op store) { return store.connection("tensor").get("base").expr() != *base; });
    if (std::ranges::all_of(stores, stores_whole_groups)) {
      ++base;
      continue;
    }
    store_unpacked(stores.front().connection("tensor"), stores);
    bases.erase(base);
    base = bases.begin();
  }
}

} // namespace wavesmith::fusion
