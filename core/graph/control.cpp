#include "core/graph/control.hpp"

#include "core/limits.hpp"

#include <algorithm>
#include <utility>

namespace wavesmith::core {

namespace {

bool same(ws_region a, ws_region b) { return a.owner.id == b.owner.id && a.branch == b.branch; }

} // namespace

ControlGraph::ControlGraph(ValuePool& values, uint64_t& revision)
    : values_(values), revision_(revision) {
  graph_.add_vertex();
  ops_.add({.kind = &kind("Root"), .regions = std::vector<RegionData>(1)});
}

RegionData& ControlGraph::operator[](ws_region region) {
  OpData& owner = ops_[region.owner];
  if (region.branch >= owner.regions.size())
    fail("{} has no {}", owner.kind->name, region.branch == WS_BODY ? "body" : "else");
  return owner.regions[region.branch];
}

void ControlGraph::declare(OpKind kind) {
  const auto same_role = [](const Role& a, const Role& b) {
    return a.name == b.name && a.reads == b.reads && a.writes == b.writes;
  };
  const auto known = std::ranges::find(declared_, kind.name, &OpKind::name);
  if (known != declared_.end() && std::ranges::equal(known->roles, kind.roles, same_role))
    return;
  if (known != declared_.end() ||
      std::ranges::count(builtin_op_kinds(), kind.name, &OpKind::name) != 0)
    fail("there is already another kind of operation named {}", kind.name);
  if (!is_plain_name(kind.name))
    fail("\"{}\" cannot name a kind of operation", kind.name);
  declared_.push_back(std::move(kind));
  ++revision_;
}

const OpKind& ControlGraph::kind(std::string_view name) const {
  for (const OpKind& candidate : builtin_op_kinds())
    if (detail::spells(candidate.name.c_str(), name))
      return candidate;
  for (const OpKind& candidate : declared_)
    if (candidate.name == name)
      return candidate;
  fail("{} is not a kind of operation", name);
}

ws_op ControlGraph::create(std::string_view kind_name, ws_region region) {
  const OpKind& traits = kind(kind_name);
  if ((*this)[region].members.size() >= limits::region_operations)
    refuse("a region grows past the limit of {} operations; a smaller tile or less unrolling makes "
           "fewer",
           limits::region_operations);
  if (ops_.size() == limits::operations)
    refuse("the graph grows past the limit of {} operations", limits::operations);
  require_room(region, 1);
  graph_.add_vertex();
  const ws_op op = ops_.add({.kind = &traits,
                             .connections = std::vector<ws_coord>(traits.roles.size()),
                             .regions = std::vector<RegionData>(traits.regions)});
  enter(op, region);
  return op;
}

void ControlGraph::erase(ws_op op) {
  leave(op);
  destroy(op);
}

void ControlGraph::destroy(ws_op op) {
  for (const RegionData& region : ops_[op].regions)
    for (const Digraph::Vertex member : region.members)
      destroy(ops_.handle(member));
  graph_.isolate(vertex(op));
  ops_.erase(op);
}

void ControlGraph::move(ws_op op, ws_region region) {
  static_cast<void>((*this)[region]);
  for (ws_op outer = region.owner; outer.id != 0; outer = ops_[outer].region.owner)
    if (outer.id == op.id)
      fail("an operation cannot be moved into itself");
  require_room(region, levels_in(op));
  leave(op);
  enter(op, region);
}

/// 1 for an operation that contains none.
size_t ControlGraph::levels_in(ws_op op) {
  size_t inside = 0;
  for (const RegionData& region : ops_[op].regions)
    for (const Digraph::Vertex member : region.members)
      inside = std::max(inside, levels_in(ops_.handle(member)));
  return inside + 1;
}

void ControlGraph::require_room(ws_region region, size_t levels) {
  for (const OpData* outer = ops_[region.owner].parent; outer != nullptr; outer = outer->parent)
    ++levels;
  if (levels > limits::nesting)
    refuse("operations are nested more than {} deep", limits::nesting);
}

void ControlGraph::enter(ws_op op, ws_region region) {
  ops_[op].region = region;
  ops_[op].parent = &ops_[region.owner];
  ops_[op].position = SIZE_MAX;
  (*this)[region].members.insert(vertex(op));
  reorder(region);
  touch_with_contents(op);
}

void ControlGraph::leave(ws_op op) {
  if (op.id == root().id)
    fail("the root cannot be moved or erased");
  graph_.isolate(vertex(op));
  (*this)[ops_[op].region].members.erase(vertex(op));
  reorder(ops_[op].region);
}

void ControlGraph::set(ws_op op, std::string_view key, ws_value value) {
  OpData& data = ops_[op];
  if (data.kind->role(key) != nullptr)
    fail("{} is a connection of {}, not an attribute", key, data.kind->name);
  if (!data.attributes.set(values_, key, value))
    return;
  if (key == "waves")
    touch_with_contents(op);
  else
    touch(op);
}

void ControlGraph::connect(ws_op op, std::string_view role, ws_coord coordinate) {
  OpData& data = ops_[op];
  const Role* found = data.kind->role(role);
  if (found == nullptr)
    fail("{} has no connection named {}", data.kind->name, role);
  ws_coord& held = data.connections[found - data.kind->roles.data()];
  if (std::exchange(held, coordinate).id == coordinate.id)
    return;
  data.connection_table = {};
  touch_with_contents(op);
}

void ControlGraph::link(ws_op earlier, ws_op later) {
  if (earlier.id == later.id || !same(ops_[earlier].region, ops_[later].region))
    fail("a Sequence edge must join two operations of one region");
  if (graph_.add_arc(vertex(earlier), vertex(later)))
    reorder(ops_[later].region);
}

void ControlGraph::unlink(ws_op earlier, ws_op later) {
  if (graph_.remove_arc(vertex(earlier), vertex(later)))
    reorder(ops_[later].region);
}

const std::vector<ws_op>& ControlGraph::sorted(ws_region region) {
  RegionData& data = (*this)[region];
  if (!data.is_sorted) {
    // Dropping an edge moves nothing, so a graph and its text, whose ages differ, stay alike.
    std::vector<Digraph::Vertex> members(data.members.begin(), data.members.end());
    const auto position = [&](size_t at) { return ops_[ops_.handle(at)].position; };
    if (!std::ranges::is_sorted(members, {}, position))
      std::ranges::stable_sort(members, {}, position);
    data.sorted = handles(graph_.sorted(members));
    if (data.sorted.size() != data.members.size())
      fail("the Sequence edges inside a {} form a cycle", ops_[region.owner].kind->name);
    for (size_t i = 0; i < data.sorted.size(); ++i)
      ops_[data.sorted[i]].position = i;
    data.is_sorted = true;
  }
  return data.sorted;
}

std::vector<ws_op> ControlGraph::descendants(ws_op op, const char* kind_name) {
  std::vector<ws_op> found;
  collect(op, kind_name == nullptr ? nullptr : &kind(kind_name), found);
  return found;
}

void ControlGraph::collect(ws_op op, const OpKind* wanted, std::vector<ws_op>& found) {
  for (ws_branch branch = 0; branch < ops_[op].regions.size(); ++branch)
    for (const ws_op inner : sorted({op, branch})) {
      const OpData& data = ops_[inner];
      if (wanted == nullptr || data.kind == wanted)
        found.push_back(inner);
      if (!data.regions.empty())
        collect(inner, wanted, found);
    }
}

ws_order ControlGraph::order(ws_op a, ws_op b) {
  // Compare the outermost pair of ancestors that differ.
  for (ws_op x = a; x.id != 0; x = ops_[x].region.owner)
    for (ws_op y = b; y.id != 0; y = ops_[y].region.owner) {
      if (x.id == y.id && x.id == a.id)
        return y.id == b.id ? WS_SAME : WS_CONTAINS;
      if (x.id == y.id)
        return y.id == b.id ? WS_INSIDE : WS_UNORDERED;
      if (!same(ops_[x].region, ops_[y].region))
        continue;
      if (follows(y, x))
        return WS_BEFORE;
      return follows(x, y) ? WS_AFTER : WS_UNORDERED;
    }
  return WS_UNORDERED;
}

bool ControlGraph::follows(ws_op later, ws_op earlier) {
  const std::vector<ws_op>& ops = sorted(ops_[later].region);
  std::vector<uint64_t>& bits = (*this)[ops_[later].region].follows;
  const size_t words = (ops.size() + 63) / 64;
  if (bits.empty()) {
    bits.resize(ops.size() * words);
    for (size_t row = 0; row < ops.size(); ++row)
      for (const ws_op predecessor : predecessors(ops[row])) {
        const size_t column = ops_[predecessor].position;
        for (size_t word = 0; word <= column / 64; ++word)
          bits[row * words + word] |= bits[column * words + word];
        bits[row * words + column / 64] |= uint64_t{1} << column % 64;
      }
  }
  const size_t column = ops_[earlier].position;
  return (bits[ops_[later].position * words + column / 64] >> column % 64 & 1) != 0;
}

Digraph::Vertex ControlGraph::vertex(ws_op op) {
  static_cast<void>(ops_[op]);
  return decltype(ops_)::index(op);
}

std::vector<ws_op> ControlGraph::handles(const std::vector<Digraph::Vertex>& vertices) const {
  std::vector<ws_op> result(vertices.size());
  std::ranges::transform(vertices, result.begin(), [&](size_t at) { return ops_.handle(at); });
  return result;
}

void ControlGraph::reorder(ws_region region) {
  RegionData& data = (*this)[region];
  data.is_sorted = false;
  data.follows.clear();
  touch(region.owner);
}

void ControlGraph::touch(ws_op op) {
  const uint64_t now = ops_[op].changed_at = ++revision_;
  for (OpData* outer = &ops_[op]; outer != nullptr; outer = outer->parent)
    outer->inside_changed_at = now;
}

/// For changes to which loops stand around the contents, or how many waves run them.
void ControlGraph::touch_with_contents(ws_op op) {
  for (const RegionData& region : ops_[op].regions)
    for (const Digraph::Vertex member : region.members)
      touch_with_contents(ops_.handle(member));
  touch(op);
}

} // namespace wavesmith::core
