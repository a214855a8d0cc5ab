// Expressions, translated into flat lists of nodes that one kernel's operations share.
#pragma once

#include <wavesmith/graph.hpp>

#include <map>
#include <unordered_map>

namespace wavesmith::interpreter {

using NodeId = uint32_t;

/// A WS_REFERENCE reads `tile` at the position that its operand gives. Without a tile it is an
/// input, which is set from outside.
struct Node {
  ws_opcode opcode = WS_LITERAL;
  ws_type type = WS_I64;
  std::array<NodeId, 3> operands{};
  int32_t tile = -1;
  ws_scalar literal{};
  bool varies = false; ///< along a strip
  uint32_t offset = 0; ///< of its values in a frame
  ws_expr source{};
};

/// The default one is the number 0.
struct Formula {
  std::vector<NodeId> steps; ///< operands first
  NodeId result = 0;
};

/// The storage of a MacroTile, a Variable, or a WaveTile with all its Views.
struct TileShape {
  Coord coordinate;
  bool shared = false;  ///< a MacroTile, which grows as it is written
  int64_t elements = 1; ///< in each lane
  ws_time time = WS_LANE;
};

/// What an operation's expressions may refer to, besides what all can.
struct Scope {
  Op op;
  std::vector<Coord> open; ///< the dimensions that it covers
  bool shared = false;     ///< it runs once per workgroup
  Coord strip;             ///< the one of `open` that runs along a strip
};

class Formulas {
public:
  /// `expr` is resolved already.
  Formula translate(const Scope& scope, Expr expr);
  NodeId input(Coord coordinate, bool varies);
  int32_t tile(Coord storage);
  /// Where `op` touches a tile or a Variable, in terms of the dimensions that it leaves open.
  Expr position_of(Op op, Coord storage);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<TileShape>& tiles() const { return tiles_; }
  const std::vector<std::pair<Coord, NodeId>>& inputs() const { return inputs_; }
  const std::vector<Coord>& arguments() const { return arguments_; }
  size_t frame_size() const { return frame_size_; }

private:
  struct Walk;
  using Key = std::array<int64_t, 4>;
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };

  NodeId visit(Walk& walk, Expr expr);
  NodeId visit_reference(Walk& walk, Expr reference);
  NodeId visit_register(Walk& walk, Expr reference);
  void reduce_strength(Node& node);
  NodeId intern(Node node);
  NodeId add(Node node);

  std::vector<Node> nodes_{Node{}};
  size_t frame_size_ = 1;
  std::unordered_map<Key, NodeId, KeyHash> interned_;
  std::vector<std::pair<Coord, NodeId>> inputs_;
  std::vector<Coord> arguments_;
  std::vector<TileShape> tiles_;
  std::map<Coord, int32_t> tile_numbers_;
  std::map<Coord, Expr> positions_; ///< over all of each one's dimensions
};

/// The dimensions that a MacroTile, WaveTile or Variable is an array over.
std::vector<Coord> extent_of(Coord storage);

} // namespace wavesmith::interpreter
