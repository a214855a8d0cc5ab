// The control graph: operations, the regions that hold them, and their connections.
#pragma once

#include <wavesmith/coord.hpp>

namespace wavesmith {

class Region;

/// Slots [first, first + count) of some storage, read or written.
struct Effect {
  Effect(ws_context* context, const ws_effect& raw)
      : storage(context, raw.storage), first(raw.first), count(raw.count), writes(raw.writes != 0) {
  }
  bool overlaps(const Effect& other) const {
    return storage == other.storage && first < other.first + other.count &&
           other.first < first + count;
  }
  bool conflicts(const Effect& other) const { return (writes || other.writes) && overlaps(other); }

  Coord storage;
  int64_t first;
  int64_t count;
  bool writes;
};

class Op : public Handle<ws_op> {
public:
  using Handle::Handle;

  std::string_view kind() const { return call<&ws_api::op_kind>(); }
  bool is(std::string_view other) const { return detail::spells(call<&ws_api::op_kind>(), other); }
  std::string text() const { return call<&ws_api::op_text>(); }

  Value get(const char* key) const { return {context(), call<&ws_api::op_get>(key)}; }
  Op set(const char* key, const Data& data) const {
    call<&ws_api::op_set>(key, data.make(context()).raw());
    return *this;
  }
  void unset(const char* key) const { call<&ws_api::op_set>(key, ws_value{}); }
  Value attributes() const { return {context(), call<&ws_api::op_attributes>()}; }

  /// What an expression means here, in terms of root coordinates.
  Expr resolve(Expr expr) const { return {context(), call<&ws_api::expr_resolve>(expr.raw())}; }
  /// The same for an attribute. This is how to read one: unrolling and prefetching rebind indices.
  Expr resolve(const char* key) const { return resolve(get(key).expr()); }

  Coord connection(const char* role) const {
    return {context(), call<&ws_api::op_connection>(role)};
  }
  Op connect(const char* role, Coord coordinate) const {
    call<&ws_api::op_connect>(role, coordinate.raw());
    return *this;
  }
  std::vector<std::pair<const char*, Coord>> connections() const {
    const ws_value_node& table = Value(context(), call<&ws_api::op_connections>()).node();
    std::vector<std::pair<const char*, Coord>> result(table.count);
    for (size_t i = 0; i < table.count; ++i)
      result[i] = {table.keys[i], coordinate_of(Value(context(), table.items[i]).expr())};
    return result;
  }

  /// The coordinates that it is connected to or mentions, each once.
  std::vector<Coord> mentions() const {
    return detail::wrap<Coord>(context(), call<&ws_api::op_mentions>());
  }

  Region region() const;
  Region body(ws_branch branch = WS_BODY) const;
  /// The operation that owns this one's region; empty for the root.
  Op parent() const { return {context(), call<&ws_api::op_region>().owner}; }
  /// All that it contains, at any depth, in program order. A null kind matches all.
  std::vector<Op> descendants(const char* kind = nullptr) const {
    return detail::wrap<Op>(context(), call<&ws_api::op_list>(kind));
  }

  std::vector<Op> predecessors() const {
    return detail::wrap<Op>(context(), call<&ws_api::op_predecessors>());
  }
  std::vector<Op> successors() const {
    return detail::wrap<Op>(context(), call<&ws_api::op_successors>());
  }
  std::vector<Effect> effects() const {
    return detail::wrap<Effect>(context(), call<&ws_api::op_effects>());
  }

  /// These two drop its Sequence edges; rewire.hpp has edits that keep the order.
  void erase() const { call<&ws_api::op_erase>(); }
  void move_to(const Region& region) const;
};

/// `later` must follow `earlier` of `distance` iterations ago.
struct Dependence {
  Dependence(ws_context* context, const ws_dependence& raw)
      : earlier(context, raw.earlier), later(context, raw.later), storage(context, raw.storage),
        earlier_writes(raw.earlier_writes != 0), later_writes(raw.later_writes != 0),
        distance(raw.distance) {}

  Op earlier;
  Op later;
  Coord storage;
  bool earlier_writes;
  bool later_writes;
  uint32_t distance;
};

class Region {
public:
  Region(Op owner, ws_branch branch) : owner_(owner), branch_(branch) {}

  Op owner() const { return owner_; }
  ws_branch branch() const { return branch_; }
  ws_region raw() const { return {owner_.raw(), branch_}; }
  bool operator==(const Region&) const = default;

  /// Its own operations, in program order.
  std::vector<Op> ops() const {
    return detail::wrap<Op>(context(), detail::call<&ws_api::region_ops>(context(), raw()));
  }
  std::vector<Dependence> dependences() const {
    return detail::wrap<Dependence>(context(),
                                    detail::call<&ws_api::region_dependences>(context(), raw()));
  }

  /// A new operation, not yet ordered against the others.
  Op add(const char* kind, const Fields& attributes = {}) const {
    const Op op(context(), detail::call<&ws_api::op_create>(context(), kind, raw()));
    for (const auto& [key, data] : attributes)
      op.set(key.c_str(), data);
    return op;
  }

private:
  ws_context* context() const { return owner_.context(); }

  Op owner_;
  ws_branch branch_;
};

inline Region Op::region() const { return {parent(), call<&ws_api::op_region>().branch}; }
inline Region Op::body(ws_branch branch) const { return {*this, branch}; }
inline void Op::move_to(const Region& region) const { call<&ws_api::op_move>(region.raw()); }

/// Adds a Sequence edge between two operations of one region.
inline void link(Op earlier, Op later) {
  detail::call<&ws_api::op_link>(earlier.context(), earlier.raw(), later.raw());
}

inline void unlink(Op earlier, Op later) {
  detail::call<&ws_api::op_unlink>(earlier.context(), earlier.raw(), later.raw());
}

/// How `a` stands to `b`, within one iteration of the loops around both.
inline ws_order order(Op a, Op b) {
  return detail::call<&ws_api::op_order>(a.context(), a.raw(), b.raw());
}

} // namespace wavesmith
