#include "evaluator.hpp"

#include "functions.hpp"
#include "stochastic.hpp"

#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/draft/workspace.hpp>

namespace wavesmith::frontend {

using formula::Kind;
using formula::Statement;

namespace {

/// A tensor with no axes has no index by which an access could be masked.
Coord with_one_axis(Coord tensor) {
  const std::vector one{1};
  return Graph(tensor.context())
      .add_coordinate("Tensor", tensor.name(), fields_of(tensor.attributes()))
      .set("sizes", one)
      .set("strides", one);
}

/// The two axes of an index that goes block by block, if it is one.
Axes block_and_place(Expr index) {
  Axes axes = axes_in({index});
  for (size_t i = 0; axes.size() == 2 && i < 2; ++i)
    if (axes[i].size().constant() && index == axes[1 - i] * axes[i].size() + axes[i])
      return axes;
  return {};
}

} // namespace

void Evaluator::store(const Statement& statement, Coord tensor) {
  Axes axes;
  const Scope scope = scope_of(statement, axes);
  std::vector<Expr> index = subscripts(statement.target, scope, true);
  const Expr stored = statement.is_plain ? result(statement, index) : value(statement.value, scope);

  Expr happens = statement.condition
                     ? as_type(WS_BOOL, index_value(*statement.condition, scope, true))
                     : graph_.boolean(true);
  // The last block of an index may be cut short, and only a plain subscript sees to that.
  for (const formula::Index& own : statement.space)
    if (!statement.is_plain && block_read_by(statement, own.name) > 1)
      happens = happens & less(scope.indices.at(own.name), tensors_.size_of({own.name}));
  if (!happens.is(1) && index.empty()) {
    tensor = with_one_axis(tensor);
    index.push_back(graph_.integer(0));
  }
  Expr valid = graph_.boolean(true);
  for (const Expr condition : conjuncts_of(happens))
    if (reads_tiles(condition))
      index.front() = select(condition, index.front(), graph_.integer(-1));
    else
      valid = valid & condition;
  // A spread statement has its value throughout each block of the last axis.
  if (is_spread(statement))
    valid = valid & equal(axes.back() % statement.space.back().divisor, 0);
  tiles_.store(tensor, index, axes, stored, valid);
}

Scope Evaluator::scope_of(const Statement& statement, Axes& axes) {
  Scope scope{&statement, {}};
  for (const formula::Index& index : statement.space) {
    if (is_spread(statement) && index.divisor > 1) {
      const Expr element = position(index.name, tensors_.size_of({index.name}), axes);
      scope.indices.emplace(index.name, element / index.divisor * index.divisor);
      continue;
    }
    // Going block by block as well, it can share a kernel with the statement that it reads.
    const int64_t block = index.divisor > 1 ? index.divisor : block_read_by(statement, index.name);
    Expr at = position(index.name, tensors_.size_of({index.name, block}), axes) * block;
    if (block != index.divisor)
      at = at + position(index.name + "_within", graph_.integer(block), axes);
    scope.indices.emplace(index.name, at);
    if (index.divisor > 1)
      scope.blocks.emplace(index.name, at);
  }
  return scope;
}

/// The size of the blocks of a reduction that the statement reads along an index, or 1. Statements
/// with the same indices all go alike, so that they share a kernel and may work in place.
int64_t Evaluator::block_read_by(const Statement& statement, const std::string& index) {
  int64_t block = 1;
  const auto note = [&](const Node& node) {
    const Statement* writer = node.kind == Kind::Access ? formula_.definition(node.name) : nullptr;
    if (writer != nullptr && has_subscripts(node, writer->space) && holds_reduction(*writer) &&
        !is_spread(*writer))
      for (const formula::Index& own : writer->space)
        block = own.name == index && block == 1 ? own.divisor : block;
  };
  for (const Statement& other : formula_.statements)
    if (std::ranges::is_permutation(other.space, statement.space))
      formula::walk(other.value, note);
  return block;
}

bool Evaluator::is_spread(const Statement& statement) const {
  if (statement.space.empty())
    return false;
  const formula::Index& last = statement.space.back();
  return last.divisor > 1 && spread_.contains(last.name) && !tensors_.size_of(last).is(1);
}

Coord Evaluator::spread_axis(const Statement& statement, Expr subscript) const {
  if (!is_spread(statement) || subscript.opcode() != WS_DIV)
    return {};
  const formula::Index& last = statement.space.back();
  const Coord axis = coordinate_of(subscript.operand(0));
  return axis && axis.is("Dimension") && axis.size() == tensors_.size_of({last.name}) &&
                 subscript.operand(1).is(last.divisor)
             ? axis
             : Coord();
}

Expr Evaluator::position(const std::string& name, Expr size, Axes& taken) {
  return size.is(1) ? graph_.integer(0) : taken.emplace_back(tensors_.axis(name, size, taken));
}

Expr Evaluator::value(const Node& node, const Scope& scope) {
  switch (node.kind) {
  case Kind::Literal: return convert(node.type, graph_.literal(WS_F64, {.real = node.literal}));
  case Kind::Index: return convert(node.type, scope.indices.at(node.name));
  case Kind::Size: return convert(node.type, tensors_.size_of({node.name}));
  case Kind::Scalar:
  case Kind::Access: return element(node, subscripts(node, scope));
  case Kind::Multiply:
  case Kind::Sum: return tiles_.keep_if_long(with_zero_rule(node, product(node, scope)));
  default: break;
  }
  if (formula::is_reduction(node.kind))
    return reduction(node, scope);
  std::vector<Expr> operands;
  operands.reserve(node.operands.size());
  for (size_t i = 0; i < node.operands.size(); ++i)
    operands.push_back(operand(node, i, scope));
  if (node.kind == Kind::Call)
    return tiles_.keep_if_long(called(formula_, node, operands));
  if (formula::is_stochastic(node)) {
    Expr state = stirred(operands[1]);
    for (const std::string& index : formula::free_indices(node.operands[0]))
      state = stirred(tiles_.keep_if_long(state) + convert(WS_I32, scope.indices.at(index)));
    const Expr x = tiles_.keep("unrounded", operands[0]);
    operands[0] = either_neighbour(node.cast, x, tiles_.keep_if_long(state));
  }
  return tiles_.keep_if_long(applied(node, operands));
}

Expr Evaluator::operand(const Node& node, size_t number, const Scope& scope) {
  return as_type(formula::operand_type(node, number), value(node.operands[number], scope));
}

/// A masked load leaves zero bits, which mean 0 in every type but e8m0.
Expr Evaluator::element(const Node& access, const std::vector<Expr>& index) {
  const Expr found = read(access, index);
  const Expr value = as_type(access.type, found);
  if (found.type() != WS_E8M0 || index.empty())
    return value;
  const std::vector<Expr> sizes = tensors_.find(access.name).get("sizes").exprs();
  Expr inside = graph_.boolean(true);
  for (size_t i = 0; i < index.size(); ++i)
    if (const auto plain = plain_index(access.operands[i]);
        !plain || tensors_.size_of(*plain) != sizes[i])
      inside = inside & less_equal(0, index[i]) & less(index[i], sizes[i]);
  return select(inside, value, value.like(0));
}

Expr Evaluator::read(const Node& access, const std::vector<Expr>& index) {
  const std::string& name = access.name;
  if (find_named(formula_.scalars, name) != nullptr)
    return graph_.find(name);
  const Statement* statement = formula_.definition(name);
  return statement != nullptr ? read_result(*statement, access, index)
                              : tiles_.load(tensors_.find(name), index);
}

/// A result is computed where it is read, unless that would repeat a reduction.
Expr Evaluator::read_result(const Statement& statement, const Node& access,
                            const std::vector<Expr>& index) {
  Expr inside = graph_.boolean(true);
  Axes axes;
  bool repeats = false;
  for (size_t i = 0; i < index.size(); ++i) {
    const Expr size = tensors_.size_of(statement.space[i]);
    const Coord spread = i + 1 == index.size() ? spread_axis(statement, index[i]) : Coord();
    const Coord axis = spread ? spread : coordinate_of(index[i]);
    if (axis && axis.is("Dimension") && (spread || axis.size() == size) && !is_in(axes, axis)) {
      axes.push_back(axis);
    } else if (const Axes pair = block_and_place(index[i]); !pair.empty() && !overlap(axes, pair)) {
      axes = joined(axes, pair);
      // Past its size, an index itself counts for nothing.
      const Node& subscript = access.operands[i];
      if (subscript.kind != Kind::Index || tensors_.size_of({subscript.name}) != size)
        inside = inside & less(index[i], size);
    } else if (!size.is(1) || !index[i].is(0)) {
      inside = inside & less_equal(0, index[i]) & less(index[i], size);
      repeats = true;
    }
  }
  if (repeats && holds_reduction(statement))
    return tiles_.load(place_in_workspace(statement), index);
  const Expr found = result(statement, index);
  return select(inside, found, found.like(0));
}

/// Means nothing outside the statement's space.
Expr Evaluator::result(const Statement& statement, const std::vector<Expr>& index) {
  const std::pair key{statement.target.name, index};
  if (!results_.contains(key)) {
    Scope scope{&statement, {}};
    for (size_t i = 0; i < index.size(); ++i) {
      const formula::Index& own = statement.space[i];
      scope.indices.emplace(own.name, index[i] * own.divisor);
      if (own.divisor > 1)
        scope.blocks.emplace(own.name, index[i] * own.divisor);
    }
    scope.spread = index.empty() ? Coord() : spread_axis(statement, index.back());
    const Expr found =
        as_type(formula::wider(statement.value.type, WS_I32), value(statement.value, scope));
    // Passes can solve a condition only as long as it is not hidden in a tile.
    const bool is_kept = is_shared(statement) && statement.value.type != WS_BOOL;
    results_.emplace(key, is_kept ? tiles_.keep(key.first, found) : found);
  }
  return results_.at(key);
}

bool Evaluator::holds_reduction(const Statement& statement) {
  if (!holds_reduction_.contains(&statement)) {
    const auto reduces = [&](const Node& node) {
      const Statement* writer = formula_.definition(node.name);
      return formula::is_reduction(node.kind) || (writer != nullptr && holds_reduction(*writer));
    };
    holds_reduction_.emplace(&statement, formula::find_node(statement.value, reduces) != nullptr);
  }
  return holds_reduction_.at(&statement);
}

/// Whether its value is used in several places, so that it is worth a tile.
bool Evaluator::is_shared(const Statement& statement) const {
  int uses = find_named(formula_.tensors, statement.target.name) != nullptr ? 1 : 0;
  for (const Statement& reader : formula_.statements)
    formula::walk_reads(reader,
                        [&](const Node& node) { uses += node.name == statement.target.name; });
  return uses > 1;
}

/// An earlier kernel leaves it there, unrounded.
Coord Evaluator::place_in_workspace(const Statement& statement) {
  const std::string name = statement.target.name + "_whole";
  const std::string key = "whole " + statement.target.name;
  if (!tensors_.find(key)) {
    std::vector<Expr> sizes;
    sizes.reserve(statement.space.size());
    for (const formula::Index& index : statement.space)
      sizes.push_back(tensors_.size_of(index));
    tensors_.add(key, add_workspace_array(graph_, name,
                                          formula::wider(statement.value.type, WS_I32), sizes));
    Evaluator earlier(tensors_);
    insert_before(tiles_.kernel(), earlier.tiles_.kernel());
    earlier.store(statement, tensors_.find(key));
    earlier.finish();
  }
  return tensors_.find(key);
}

Expr Evaluator::with_zero_rule(const Node& node, Expr whole) {
  if (node.type == WS_I64)
    return whole;
  std::vector<Expr> guards;
  for (const std::string& name : formula::zero_guards(node))
    guards.push_back(convert(whole.type(), read({.name = name}, {})));
  // The last multiplication can do its own test.
  for (const size_t side : {0, 1})
    if (whole.opcode() == WS_MUL && std::erase(guards, whole.operand(side)) != 0)
      whole = make_expr(WS_SCALE, {whole.operand(side), whole.operand(1 - side)});
  for (const Expr guard : guards)
    whole = select(equal(guard, 0), whole.like(0), whole);
  return whole;
}

Expr Evaluator::product(const Node& node, const Scope& scope) {
  const auto factor = [&](size_t i) {
    return as_type(node.type, product(node.operands[i], scope));
  };
  switch (node.kind) {
  case Kind::Negate: return make_expr(WS_NEG, {factor(0)});
  case Kind::Multiply: {
    const Expr first = factor(0); // so that loads come in the formula's order
    return first * factor(1);
  }
  case Kind::Sum: return reduction(node, scope);
  default: return value(node, scope);
  }
}

} // namespace wavesmith::frontend
