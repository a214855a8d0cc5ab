// Loads and stores, of global memory and of LDS.
#pragma once

#include "values.hpp"

namespace amdgpu {

class Accesses {
public:
  Accesses(Builder& builder, Survey& survey, Tiles& tiles, Values& values)
      : builder_(builder), survey_(survey), tiles_(tiles), values_(values) {}

  void emit(Op op);

  /// `before` is the block that falls into the loop, and ends in no branch.
  void enter_loop(size_t before) { loops_.push_back({before, {}}); }
  void leave_loop() { loops_.pop_back(); }

private:
  struct Access {
    Op op;
    bool is_store;
    int bytes;
    TilePart part;
    Expr base;
    Expr offset;
    int64_t immediate;
    Expr valid;
    Expr limit;
    Expr bit;
    std::optional<Operand> into; ///< where a load goes, if not to its tile
  };

  /// Four scalar registers whose constant words are set once, before the loop that uses them.
  struct Descriptor {
    Operand registers;
    Key contents;
  };
  struct Loop {
    size_t before;
    std::map<std::pair<Coord, Expr>, Descriptor> descriptors; ///< by tensor and fixed limit
  };

  Access describe(Op op);
  Opcode lds_read(const Access& access) const;
  void load_straddling(Access access);
  void emit_one(const Access& access);
  void emit_lds(Access access);
  void emit_global(Access access);
  void emit_buffer(Access access);
  void emit_direct(Access access);
  /// Fills in operand `data_index`, and applies the mask.
  void finish(const Access& access, Instruction instruction, int data_index);

  Piece loaded_piece(const Access& access, Operand data);
  void fit_buffer_immediate(Access& access);
  Operand descriptor(const Access& access);

  Builder& builder_;
  Survey& survey_;
  Tiles& tiles_;
  Values& values_;
  std::vector<Loop> loops_;
};

} // namespace amdgpu
