// A loop and its tail: the rolled, fully general copy that finishes what the loop leaves.
#pragma once

#include <wavesmith/clone.hpp>
#include <wavesmith/target.hpp>

namespace wavesmith {

/// Whether `op` is, or stands in, a loop that passes should leave small and general.
inline bool is_in_tail(Op op) {
  for (; op; op = op.parent())
    if (op.get("tail").boolean_or(false))
      return true;
  return false;
}

/// Whether a loop's bounds would be the same if they were read again later.
inline bool has_steady_bounds(Op loop) {
  return std::ranges::none_of(storage_of(loop), [&](Coord bound) { return writes(loop, bound); });
}

/// Whether UnrollLoops will leave nothing of a loop but copies of its body.
inline bool is_unrolled_whole(Op loop) {
  const std::optional<int64_t> steps = (loop.resolve("end") - loop.resolve("begin")).constant();
  return steps &&
         (loop.connection("counter").is("Unroll") || *steps <= loop.get("unroll").integer_or(0));
}

/// Whether a loop is one that does a kernel's work step by step, and so is worth tuning.
inline bool is_stepping_loop(Op op) {
  return op.is("ForLoop") && !is_unrolled_whole(op) && !op.get("parallel").boolean_or(false) &&
         !is_in_tail(op) && has_steady_bounds(op);
}

/// For an index that each step moves on by a whole tile: how many steps stay below `size`.
inline std::optional<Expr> steps_inside(Expr index, Coord counter, Expr size) {
  const Expr first = substitute(index, {{counter, index.like(0)}});
  const std::optional<int64_t> step =
      (substitute(index, {{counter, index.like(1)}}) - first).constant();
  if (!step || *step < 1 || !(index - counter * *step - first).is(0))
    return std::nullopt;
  if (const ws_facts tile = first.facts(); tile.min < 0 || tile.max >= *step)
    return std::nullopt;
  return size / *step;
}

/// Private registers only: a second LDS buffer would cost room that sharing does not.
inline std::set<Coord> private_registers(Op loop) {
  std::set<Coord> registers = private_storage(loop);
  std::erase_if(registers, [](Coord storage) { return !storage.is_register(); });
  return registers;
}

/// Rewrites the bounds of a loop in terms of roots, so that they can be set and compared as such.
inline void resolve_bounds(Op loop) {
  const Expr begin = loop.resolve("begin");
  const Expr end = loop.resolve("end");
  loop.set("begin", begin).set("end", end).unset("at");
}

namespace detail {

/// Whether the loop's counter chooses among the elements of a tile, so that it must be unrolled.
inline bool picks_registers(Op loop) {
  for (const Op op : loop.descendants())
    for (const Coord storage : storage_of(op))
      if (storage.is("WaveTile") && mentions(position_in(op, storage), loop.connection("counter")))
        return true;
  return false;
}

/// Makes a Multiply that repeats over a dim of just its operands do so in a rolled loop, with all
/// that stands beside it. That code may fill nothing but tiles that are its `own`.
inline void roll_up(Op multiply, const std::set<Coord>& own) {
  const Graph graph(multiply.context());
  const std::vector<Op> ops = multiply.region().ops();
  std::vector<Coord> tiles;
  for (const Op op : ops) {
    if (op == multiply)
      continue;
    if ((!op.is("LoadTiled") && !op.is("Assign")) || !own.contains(result_of(op)))
      return;
    add_once(tiles, result_of(op));
  }
  const Coord a = multiply.connection("a");
  const Coord b = multiply.connection("b");
  if (!is_in(tiles, a) || !is_in(tiles, b))
    return;
  const std::vector<Coord> operand =
      operand_dims(a, Target(graph).instruction_of(multiply).a.elements());
  for (const Coord dim : open_dims(multiply, dims_of(a))) {
    if (is_in(operand, dim) || !is_in(dims_of(b), dim) ||
        is_in(dims_of(multiply.connection("accumulator")), dim))
      continue;
    const Coord counter = graph.add_dimension(dim.name(), dim.size(), "ForLoop");
    for (const Coord tile : tiles) {
      std::vector<Coord> dims = dims_of(tile);
      std::erase(dims, dim);
      tile.set("dims", dims);
    }
    for (const Op op : ops)
      reindex(op, {{dim, counter}});
    wrap_in_loop(ops, counter);
  }
}

/// A copy of a loop that is as small as it can be made.
inline Op make_tail(Op loop) {
  const Op tail =
      Cloner::with_fresh(private_registers(loop)).clone(loop, loop.region()).set("tail", true);
  insert_after(loop, tail);
  for (const Op inner : tail.descendants("ForLoop"))
    if (!picks_registers(inner))
      inner.unset("unroll");
  const std::set<Coord> own = private_registers(tail);
  for (const Op multiply : tail.descendants("Multiply"))
    roll_up(multiply, own);
  return tail;
}

} // namespace detail

/// Ends `loop` at `split`, which lies within its resolved bounds, and leaves the rest to its tail.
/// The tail is made on first use, as a copy of the loop as it stands.
inline void leave_to_tail(Op loop, Expr split) {
  resolve_bounds(loop);
  const std::vector<Op> next = loop.successors();
  const auto known = std::ranges::find_if(next, [&](Op op) {
    return op.get("tail").boolean_or(false) &&
           op.connection("counter") == loop.connection("counter") &&
           op.resolve("begin") == loop.get("end").expr();
  });
  const Op tail = known == next.end() ? detail::make_tail(loop) : *known;
  loop.set("end", split);
  tail.set("begin", split);
}

} // namespace wavesmith
