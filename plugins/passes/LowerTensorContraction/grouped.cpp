#include "grouped.hpp"

#include "operands.hpp"

#include <wavesmith/draft/boxes.hpp>
#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/lookup.hpp>

namespace wavesmith::lowering {

namespace {

/// Takes the bounds on one subscript out of a load's `valid`, as far as the launcher knows them,
/// and has it read a part of the tensor instead.
void narrow_tensor(Op load, size_t axis) {
  const Graph graph(load.context());
  const Coord whole = load.connection("tensor");
  std::vector<Expr> index = load.get("index").exprs();
  std::vector<Expr> sizes = whole.get("sizes").exprs();
  const Expr entry = follow_edges(index[axis]);
  Expr begin = graph.integer(0);
  Expr end = sizes[axis];
  std::vector<Expr> rest;
  for (const Expr condition : conjuncts_of(load.get("valid").expr())) {
    const bool is_bound = (condition.opcode() == WS_LT || condition.opcode() == WS_LE) &&
                          condition.operand(0).type() == WS_I64;
    // The condition is `excess < 0`.
    const Expr excess = is_bound ? follow_edges(condition.operand(0) - condition.operand(1)) -
                                       (condition.opcode() == WS_LE ? 1 : 0)
                                 : Expr();
    if (excess && (entry - excess).time() <= WS_LAUNCH)
      end = minimum(end, entry - excess);
    else if (excess && (entry + excess).time() <= WS_LAUNCH)
      begin = maximum(begin, minimum(entry + excess + 1, sizes[axis]));
    else
      rest.push_back(condition);
  }
  load.set("valid", all_of(graph, rest));
  if (begin.is(0) && end == sizes[axis])
    return;
  index[axis] = index[axis] - begin;
  sizes[axis] = maximum(end - begin, 0);
  const Expr skipped = begin * whole.get("strides").exprs()[axis] * bytes_of(whole.type(), 1);
  const Coord part = graph.add_coordinate("Tensor", whole.name(), fields_of(whole.attributes()));
  part.set("sizes", sizes).set("base", whole.get("base").expr() + skipped);
  load.connect("tensor", part).set("index", index);
}

/// A box has no mask. One along the `side` only spares traffic, since those results are not stored.
void shed_masks(Op load, Coord side, Coord outer) {
  const std::vector<Expr> index = load.get("index").exprs();
  std::vector<Expr> conditions = conjuncts_of(load.get("valid").expr());
  std::erase_if(conditions, [&](Expr one) { return mentions(follow_edges(one), side); });
  load.set("valid", all_of(Graph(load.context()), conditions));
  for (size_t axis = 0; axis < index.size(); ++axis)
    if (mentions(follow_edges(index[axis]), outer))
      narrow_tensor(load, axis);
}

class Lowering {
public:
  explicit Lowering(Op kernel)
      : graph_(kernel.context()), kernel_(kernel),
        products_(kernel.descendants("TensorContraction")),
        instruction_(group_instruction_of(products_.front())),
        axes_(rows_and_columns(products_.front())), depth_(summed_axes(products_.front()).at(0)) {}

  void run() {
    const Region step = products_.front().region();
    lay_out_results();
    const Expr has_rows = group_has_rows();
    OperandMaker maker(products_.front(), blocks_);
    for (const Op product : products_)
      prepare(product, maker);
    for (int64_t repeat = 0; repeat < repeat_.static_size(); ++repeat)
      multiply(repeat);
    std::vector<Coord> sums(products_.size());
    std::ranges::transform(prepared_, sums.begin(), &Product::sum);
    std::ranges::for_each(products_, purge);
    purge_unread(step, sums);
    start_early(step);
    distribute_tiles(kernel_.descendants(), blocks_.with_blocks(results_));
    erase_unused_tiles(graph_);
    for (const Op load : of_kind(step.ops(), "LoadTiled"))
      bring_through_lds(load);
    if (const Op loop = step.ops().front().parent();
        !has_rows.is(1) && !loop.get("parallel") && loop.is("ForLoop"))
      loop.set("stored_if", has_rows);
  }

private:
  struct Product {
    Coord sum;
    Coord partial; ///< empty if the instruction adds into the sum itself
    Expr scale;    ///< of the partial sum, or empty
  };

  /// All copies make one run, and the work on scales is done while the first multiplies are under
  /// way.
  static void start_early(const Region& step) {
    const std::vector<Op> ops = step.ops();
    const Op first = of_kind(ops, "GroupMultiply").front();
    for (const Op op : std::vector(ops.begin(), std::ranges::find(ops, first)))
      if (op.is("LoadTiled") || op.is("Assign"))
        insert_before(of_kind(ops, "AwaitMultiplies").front(), op);
    for (const Op copy : of_kind(ops, "CopyToLDS"))
      insert_before(first, copy);
  }

  /// A wave's own load of a scale would queue behind the copies for several steps.
  void bring_through_lds(Op load) const {
    const Coord tile = result_of(load);
    const Axes axes = axes_of(tile);
    if (axes.size() > 1 || bit_size(tile.type()) != 32 ||
        !of_kind(registers_of(load, false), "WaveTile").empty())
      return;
    const Coord one = graph_.add_dimension("one", 1);
    const Coord axis = axes.empty() ? graph_.add_dimension("any", 1) : axes[0];
    const Expr first = axis == axes_[0] ? first_row_ : graph_.integer(0);
    const int64_t count = axis == axes_[0] ? own_rows_ : axis.static_size();
    const int64_t lanes = Target(graph_).wave_size();
    const Coord lds = graph_.add_coordinate(
        "LDS", load.connection("tensor").name() + "_lds",
        {{"type", tile.get("type")}, {"size", ceil_div(count, lanes) * lanes}});
    const Op copy =
        add_copy("CopyToLDS", load, lds, {{one, graph_.integer(0)}, {axis, first}}, {1, count});
    insert_before(of_kind(load.region().ops(), "GroupMultiply").front(), copy.set("position", 0));
    const Expr position = axes.empty() ? graph_.integer(0) : laid_out(tile, axis) - first;
    replace(load, {load.region()
                       .add("LoadLDSTile", {{"position", position}})
                       .connect("tile", tile)
                       .connect("lds", lds)});
  }

  /// False only where the stores' conditions leave out a group's first row and all after it.
  Expr group_has_rows() const {
    const Expr first = substitute(first_row_ + group_row_, {{repeat_, graph_.integer(0)}});
    Expr all = graph_.boolean(true);
    for (const Expr written : conditions_of_stores({kernel_}))
      if (const Expr bound = follow_edges(written);
          bound.opcode() == WS_LT && bound.operand(0).type() == WS_I64 && !reads_tiles(bound) &&
          !mentions(bound.operand(0) - bound.operand(1) - axes_[0], axes_[0]) &&
          !mentions(bound, axes_[1]))
        all = all & substitute(bound, {{axes_[0], first}});
    return all;
  }

  void lay_out_results() {
    const Value groups = Target(graph_)["groups"];
    const int64_t waves = groups["waves"].integer();
    const int64_t cluster = kernel_.get("cluster").integer_or(1);
    own_rows_ = axes_[0].static_size() / cluster;
    first_row_ = graph_.integer(0);
    // The workgroups of a cluster start out as the iterations of a loop.
    if (cluster > 1) {
      const Coord rank = graph_.add_dimension("rank", cluster, "ForLoop");
      wrap_in_loop(kernel_.body().ops(), rank).set("ranks", true).set("parallel", true);
      first_row_ = rank * own_rows_;
    }
    const Coord wave = wave_of(kernel_);
    const int64_t each = own_rows_ / (wave.static_size() / waves);
    repeat_ =
        graph_.add_dimension(stem(axes_[0]) + "_repeat", each / groups["rows"].integer(), "Unroll");
    group_row_ = wave / waves * each + repeat_ * groups["rows"].integer();

    const int64_t run = run_length(graph_, instruction_.d, 1);
    const int64_t count = axes_[1].static_size() / instruction_.n * instruction_.d.elements();
    // A scale for a block of columns then takes one register for each span.
    const int64_t spans = axes_[1].static_size() / std::gcd(axes_[1].static_size(), 64);
    const Coord span = graph_.add_dimension("sum_span", spans, "Unroll");
    const Coord block = graph_.add_dimension("sum_run", count / run / 2 / spans, "Unroll");
    const Coord row = graph_.add_dimension("sum_row", 2, "Unroll");
    const Coord element = graph_.add_dimension("sum_element", run, "Unroll");
    const auto [down, across] = instruction_.d.position(
        lane_of(graph_), ((span * block.size() + block) * 2 + row) * run + element);
    results_ = {{repeat_, span, block, row, element},
                {{axes_[0], first_row_ + group_row_ + wave % waves * instruction_.m + down},
                 {axes_[1], across},
                 {depth_, graph_.integer(0)}}};
  }

  void prepare(Op contraction, OperandMaker& maker) {
    const std::optional<Route> route = Router(contraction).route(instruction_, {64, 64});
    if (!route)
      refuse("{} does not take the operands of {}", instruction_.name, contraction.text());
    Product& product = prepared_.emplace_back(result_of(contraction));
    for (const size_t side : {0, 1}) {
      const Feed& feed = route->feeds.at(side);
      if (const Coord scale = maker
                                  .tiles_for(operand_along(contraction, axes_.at(side)), feed,
                                             instruction_, feed.values.type(), product.sum.type())
                                  .sum_scale)
        product.scale = product.scale ? product.scale * scale : scale;
      values_.push_back(feed.values);
    }
    if (route->has_partial_sums() || needs_widening(graph_, instruction_.name))
      product.partial = graph_.add_coordinate("WaveTile", "partial_sum",
                                              {{"type", type_name(instruction_.d.type())},
                                               {"dims", without(results_.dims, {repeat_})},
                                               {"sized_by", "ChooseTiling.tile"}});
  }

  const SharedTile& shared(size_t product, size_t side) {
    const Expr values = values_.at(2 * product + side);
    return shared_
        .try_emplace(values, products_[product], values, axes_.at(side),
                     side == 0 ? first_row_ : graph_.integer(0),
                     side == 0 ? own_rows_ : axes_[1].static_size())
        .first->second;
  }

  /// Without partial sums, all the rows of a step make one batch.
  void multiply(int64_t repeat) {
    const Bindings which{{repeat_, graph_.integer(repeat)}};
    Op last;
    for (size_t i = 0; i < products_.size(); ++i)
      for (int64_t term = 0; term < depth_.static_size(); term += instruction_.k) {
        const Product& product = prepared_[i];
        last =
            add_group_multiply(products_.front(), product.partial ? product.partial : product.sum,
                               axes_[1].static_size());
        shared(i, 0).feed(last, "a", substitute(group_row_, as_substitution(which)), term);
        shared(i, 1).feed(last, "b", graph_.integer(0), term);
        if (product.partial)
          last.set("fresh", term == 0);
        else
          set_bindings(last, which);
      }
    const bool has_partial =
        std::ranges::any_of(prepared_, [](const Product& one) { return bool(one.partial); });
    if (has_partial || repeat + 1 == repeat_.static_size())
      await_batch(last);
    for (const Product& product : prepared_)
      if (product.partial)
        set_bindings(add_partial_sum(product), which);
  }

  Op add_partial_sum(const Product& product) const {
    const Expr value = with_partial(product.sum, product.partial, product.scale);
    const Op add = add_assign(products_.front().region(), product.sum, value);
    insert_before(products_.front(), add);
    return add;
  }

  Graph graph_;
  Op kernel_;
  std::vector<Op> products_;
  MatrixInstruction instruction_;
  std::array<Coord, 2> axes_; ///< the rows and the columns
  Coord depth_;
  int64_t own_rows_ = 0; ///< of the workgroup, from `first_row_` on
  Expr first_row_;
  Coord repeat_;
  Expr group_row_; ///< the first of an instruction, among those
  Distribution results_;
  Blocks blocks_;
  std::vector<Product> prepared_;
  std::vector<Expr> values_; ///< two for each product
  std::map<Expr, SharedTile> shared_;
};

} // namespace

SharedTile::SharedTile(Op product, Expr values, Coord side, Expr first, int64_t count) {
  const Graph graph(product.context());
  const Op load = coordinate_of(values) ? Sources(product).writer_of(coordinate_of(values)) : Op();
  const Axes axes = load && load.is("LoadTiled") ? axes_of(result_of(load)) : Axes();
  if (axes.size() != 2 || !contiguous_axis(load))
    refuse("groups of waves take only operands that are loaded as they are, unlike {}; set "
           "ChooseTiling.groups = false",
           values.text());
  const Coord depth = without(axes, {side}).front();
  const int64_t row_bytes = Target(graph)["groups"]["row_bytes"].integer();
  is_turned_ = contiguous_axis(load) == side;
  pitch_ = row_bytes * 8 / bit_size(values.type());
  const int64_t rows = is_turned_ ? depth.static_size() : count;
  const int64_t copies = ceil_div(is_turned_ ? count : depth.static_size(), pitch_);
  stretch_ = rows * pitch_;
  lds_ = graph.add_coordinate("LDS", load.connection("tensor").name() + "_lds",
                              {{"type", type_name(values.type())},
                               {"size", copies * stretch_},
                               {"swizzle", row_bytes},
                               {"sized_by", "ChooseTiling.tile"}});
  if (load.get("valid"))
    shed_masks(load, side, is_turned_ ? depth : side);
  for (int64_t i = 0; i < copies; ++i) {
    const Substitution start =
        is_turned_ ? Substitution{{depth, graph.integer(0)}, {side, first + i * pitch_}}
                   : Substitution{{side, first}, {depth, graph.integer(i * pitch_)}};
    add_copy("CopyToLDS", load, lds_, start, {rows, pitch_}).set("position", i * stretch_);
  }
  purge(load);
}

void SharedTile::feed(Op multiply, const std::string& role, Expr line, int64_t term) const {
  const Expr position = is_turned_ ? line / pitch_ * stretch_ + term * pitch_
                                   : line * pitch_ + (term / pitch_ * stretch_ + term % pitch_);
  multiply.connect(role.c_str(), lds_).set((role + "_position").c_str(), position);
  if (is_turned_)
    multiply.set((role + "_stride").c_str(), stretch_);
}

Op add_group_multiply(Op product, Coord sum, int64_t columns) {
  const Op multiply = product.region().add(
      "GroupMultiply", {{"instruction", product.get("instruction")}, {"columns", columns}});
  insert_before(product, multiply.connect("accumulator", sum));
  return multiply;
}

void await_batch(Op last) {
  insert_after(last.set("closes", true),
               last.region()
                   .add("AwaitMultiplies", {{"pending", 0}})
                   .connect("accumulator", last.connection("accumulator")));
}

void lower_for_groups(Op kernel) { Lowering(kernel).run(); }

} // namespace wavesmith::lowering
