#include "deferral.hpp"

#include <wavesmith/draft/dataflow.hpp>

namespace wavesmith::deferring {

std::vector<Deferral::Element> Deferral::elements(Op op, bool written) {
  std::vector<Element> found;
  for (const Effect& effect : op.effects())
    for (int64_t i = 0;
         effect.writes == written && effect.storage.is("WaveTile") && i < effect.count; ++i)
      found.emplace_back(effect.storage, effect.first + i);
  return found;
}

Deferral::Deferral(Op loop, int64_t multiplies) : loop_(loop) {
  const std::vector<Op> body = loop.body().ops();
  const std::vector<Op> all = of_kind(body, "Multiply");
  std::set<Coord> results;
  for (const Op multiply : all)
    results.insert(multiply.connection("accumulator"));
  const auto is_result = [&](Coord tile) { return results.contains(tile); };
  const auto first = multiplies < std::ssize(all)
                         ? std::ranges::find(body, all.end()[-multiplies - 1]) + 1
                         : body.end();
  std::copy_if(first, body.end(), std::back_inserter(ops_), [&](Op op) {
    return op.is("Multiply") || (op.is("Assign") && std::ranges::any_of(storage_of(op), is_result));
  });

  // A running sum is no input: it is right whenever they add to it.
  const std::map<Coord, std::vector<Op>> users = users_by_storage(Graph(loop.context()));
  std::set<Element> made;
  for (const Op op : ops_) {
    for (const Element& element : elements(op, false))
      if (!made.contains(element) &&
          !(writes(op, element.first) && users.at(element.first).front().parent() != loop))
        inputs_.insert(element);
    for (const Element& element : elements(op, true))
      made.insert(element);
  }
}

bool Deferral::is_possible() const {
  std::set<Element> unfilled = inputs_;
  std::set<Element> made;
  std::set<Element> used;
  const auto in = [](const std::set<Element>& set) {
    return [&set](const Element& element) { return set.contains(element); };
  };
  for (const Op op : loop_.body().ops()) {
    const std::vector<Element> read = elements(op, false);
    const std::vector<Element> written = elements(op, true);
    if (is_in(ops_, op)) {
      used.insert(read.begin(), read.end());
      made.insert(written.begin(), written.end());
    } else if (std::ranges::any_of(read, in(unfilled)) || std::ranges::any_of(read, in(made)) ||
               std::ranges::any_of(written, in(used)) || std::ranges::any_of(written, in(made))) {
      return false;
    } else if (op.descendants().empty()) {
      for (const Element& element : written)
        unfilled.erase(element);
    }
  }
  const auto reads_variable = [](Op op) { return !of_kind(storage_of(op), "Variable").empty(); };
  const auto counts_steps = [&](Op op) {
    return op.is("Assign") && mentions(op.resolve("value"), loop_.connection("counter"));
  };
  return multiplies() > 0 && unfilled.empty() && std::ranges::none_of(ops_, reads_variable) &&
         std::ranges::none_of(ops_, counts_steps);
}

bool Deferral::has_own_inputs() const {
  return std::ranges::none_of(without(of_kind(loop_.body().ops(), "Multiply"), ops_), [&](Op op) {
    return std::ranges::any_of(elements(op, false),
                               [&](const Element& one) { return inputs_.contains(one); });
  });
}

int64_t Deferral::registers() const {
  int64_t bits = 0;
  for (const auto& [tile, number] : inputs_)
    bits += bit_size(tile.type());
  return bits / 32;
}

/// Only the part of a tile that they read, since the rest may hold what was loaded ahead.
void Deferral::clear_inputs() const {
  std::set<std::pair<Coord, Bindings>> done;
  for (const Op op : ops_)
    for (const Effect& effect : op.effects()) {
      if (effect.writes || !inputs_.contains({effect.storage, effect.first}))
        continue;
      for (const Coord tile : storage_of(op)) {
        Bindings part = bindings_of(op);
        std::erase_if(part, [&](const auto& bound) { return !is_in(dims_of(tile), bound.first); });
        if (origin_of(tile, "View") != effect.storage || !done.emplace(tile, part).second)
          continue;
        // This scale has no zero, and needs none.
        const Op clear =
            add_assign(loop_.region(), tile, Expr(tile).like(tile.type() == WS_E8M0 ? 1 : 0));
        set_bindings(clear, part);
        insert_before(loop_, clear);
      }
    }
}

void Deferral::apply() const {
  clear_inputs();
  Op anchor = loop_;
  for (const Op op : ops_) {
    const Op copy = copy_of(op, loop_.region());
    insert_after(anchor, copy);
    anchor = copy;
  }
  // Where nothing orders operations, the older comes first. So all are made anew.
  const std::vector<Op> old = joined(ops_, loop_.body().ops());
  std::vector<Op> fresh;
  fresh.reserve(old.size());
  for (const Op op : old)
    fresh.push_back(Cloner::with_fresh({}).clone(op, loop_.body()));
  std::ranges::for_each(old, purge);
  chain(fresh);
}

} // namespace wavesmith::deferring
