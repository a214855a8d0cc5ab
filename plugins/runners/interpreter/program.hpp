// One kernel, translated so that running it makes no call to the host.
#pragma once

#include "formulas.hpp"
#include "layouts.hpp"

#include <variant>

namespace wavesmith::interpreter {

/// One dimension that an operation covers.
struct OpenDim {
  NodeId input;
  Formula size;
};

/// An operation's place in a MacroTile, WaveTile or Variable.
struct Place {
  int32_t tile = -1;
  ws_type type = WS_I64;
  Formula position;
  std::optional<ws_facts> promise; ///< of a Variable that holds an integer
};

/// The least `min` stands for no bound.
inline bool keeps(const ws_facts& promise, int64_t value) {
  return std::max(value, -INT64_MAX) >= promise.min && value <= promise.max &&
         (promise.multiple_of <= 1 || value % promise.multiple_of == 0);
}

struct Assignment {
  Place result;
  Formula value;
};

/// Which point of some axes an element stands for, counted in their order.
struct Point {
  Formula number;
  Formula exists; ///< a layout may pass the size of an axis
};

struct Reduction {
  Place result;
  ws_opcode combine;
  std::vector<Formula> factors;
  Formula where;
  /// Only where the tiles have layouts, so that all the waves reduce together.
  struct Spread {
    Point term;   ///< among the tile's axes
    Point goal;   ///< among the result's, for that term
    Point holder; ///< the same, for the result's own element
  };
  std::optional<Spread> spread;
  /// Only for the blocks of a MacroTile: the position of each one's first element.
  std::optional<Formula> block_start;
};

struct Shuffle {
  Place result;
  Place source;
  int64_t flip;
};

/// What lowering puts in place of an index or a position.
struct LoweredAddress {
  Formula base;
  Formula offset;
  Formula immediate;
  Formula destination;
  std::optional<Formula> valid;
  std::optional<Formula> limit;
  std::optional<Formula> bit;
};

struct TensorAxis {
  Formula index;
  Formula size;
  Formula stride;
  bool inside;
};

struct TensorSide {
  std::string name;
  std::vector<std::string> parameters; ///< those that its `base` mentions
  Formula base;
  std::vector<TensorAxis> axes;
  int64_t whole = 1;
  int64_t aligned = 0;
  std::vector<int64_t> max_stride; ///< for each axis, if promised
  std::optional<Formula> valid;
};

struct LdsBuffer {
  Coord coordinate;
  int bits;
  int64_t slots;
  int64_t slot_bytes;
  std::optional<int64_t> address; ///< as the graph gives it
  int64_t arrivals = 0;           ///< of a signal
  int64_t swizzle = 0;
  int64_t start = 0; ///< where the interpreter keeps it
};

struct LdsSide {
  size_t buffer;
  Formula slot;
  Formula position;
};

/// A direct load has both a tensor and an LDS side, and uses `tile` only to step by `width`.
struct Access {
  bool stores = false; ///< from the tile
  int64_t width = 1;
  Place tile;
  std::optional<TensorSide> tensor;
  std::optional<LdsSide> lds;
  std::optional<LoweredAddress> lowered;
  const Exchange* exchange = nullptr;
  /// Of an exchanging read that is not lowered: where each of its `width` elements goes, and
  /// whence.
  std::vector<std::pair<Place, LdsSide>> parts;
};

struct Await {
  size_t buffer;
  std::optional<Formula> slot;
};

/// A Multiply, or without a layout a TensorContraction.
struct Product {
  std::array<Place, role_count> operands; ///< an absent scale has no tile
  const MatrixLayout* layout = nullptr;
};

/// CopyToLDS, or CopyFromLDS if its access `stores`.
struct Copy {
  Access access;
  std::optional<size_t> signal;
  bool everywhere;
  int64_t bytes;
};

/// A GroupMultiply. An operand that lies in LDS has no tile in `product`.
struct GroupProduct {
  struct Operand {
    size_t buffer;
    Formula position;
    int64_t stride; ///< 0 if the summed index runs along the rows of LDS
  };
  Product product;
  std::optional<Operand> a;
  Operand b;
  Formula slot;
  int64_t waves;
  bool is_fresh;
  bool closes;
};

/// AwaitMultiplies or AwaitCopies.
struct Retirement {
  bool of_copies;
  int64_t pending;
};

struct Arrival {
  size_t signal;
  Formula slot;
  int64_t bytes;
  bool loads;
  bool everywhere;
};

struct Wait {
  size_t signal;
  Formula slot;
  Formula parity;
};

struct Loop {
  NodeId counter;
  Formula begin;
  Formula end;
  Formula size;
};

struct Branch {
  Formula condition;
};

struct Barrier {};

/// Anything else only runs its body, if it has one.
using Action = std::variant<std::monostate, Assignment, Reduction, Shuffle, Access, Await, Product,
                            Copy, GroupProduct, Retirement, Arrival, Wait, Loop, Branch, Barrier>;

struct Step {
  Op op;
  size_t number = 0;          ///< within the kernel
  bool shared = false;        ///< runs once per workgroup
  bool has_strip = false;     ///< its last open dimension runs along the strip
  std::vector<int32_t> tiles; ///< that it uses, if the kernel has any GroupMultiply
  std::vector<OpenDim> open;
  Action action;
  std::array<std::vector<Step>, 2> regions; ///< by ws_branch
  std::vector<size_t> predecessors;         ///< in its own region
  std::vector<size_t> successors;

  /// Whether every wave gives its part before any wave gets the result.
  bool is_collective() const {
    const auto* reduction = std::get_if<Reduction>(&action);
    return reduction != nullptr && reduction->spread;
  }
};

/// A matrix instruction's name, with the types of `a` and `b`.
using Form = std::tuple<std::string_view, ws_type, ws_type>;

struct Program {
  Op kernel;
  int64_t waves = 1;
  int64_t wave_size = 1;
  bool synchronised = false;
  bool has_roles = false;
  int64_t cluster = 1;
  std::vector<Formula> grid;
  std::vector<std::pair<Coord, Formula>> arguments;  ///< with their values
  std::vector<std::pair<Coord, Formula>> workgroups; ///< the indices in use, with their sizes
  std::vector<Step> body;
  size_t step_count = 0;
  Formulas formulas;
  std::vector<LdsBuffer> buffers;
  int64_t lds_bytes = 0;
  // Steps point into these.
  std::map<Form, MatrixLayout> layouts;
  std::map<std::tuple<std::string_view, int64_t, bool>, MatrixLayout> group_layouts;
  std::map<std::string_view, Exchange> exchanges;
};

Program translate(Graph graph, Op kernel);

} // namespace wavesmith::interpreter
