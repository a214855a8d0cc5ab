// The registers of WaveTiles, read and written by the element.
#pragma once

#include "packer.hpp"
#include "survey.hpp"

#include <deque>

namespace amdgpu {

/// Some bits of a tile's storage, in whole crumbs.
struct TilePart {
  int storage;
  int first;
  int bits;

  int registers() const { return (bits + 31) / 32; }
};

/// The value of each dimension that an operation covers by itself.
using Element = std::vector<std::pair<Coord, int64_t>>;

Element first_element(const std::vector<Coord>& dims);
/// To the next element, the last dimension varying fastest.
void advance(Element& element);

/// Narrow elements are packed. A write to a part of a register is only noted at first: packing each
/// narrow load as it is issued would mean waiting for each in turn.
class Tiles {
public:
  Tiles(Builder& builder, const Survey& survey) : builder_(builder), survey_(survey) {}

  /// The `count` elements that start where `op` and `element` say.
  TilePart part(Op op, Coord tile, const Element& element, int64_t count);
  /// How many bits of the part's first register lie from its start on.
  int room_at(TilePart part) const;

  /// Finds a part of up to 32 bits, without moving it if it lies in one register.
  Piece locate(TilePart part);
  /// Registers that start with the part. What follows its last bit means nothing.
  Operand read(TilePart part);
  /// Where an instruction should put the part, before write() is told of it.
  Operand destination(TilePart part);
  /// The register of the value's shift, if any, must never change.
  void write(TilePart part, Piece value);
  /// Packs at once what write() has completed. For values that no load is still to deliver.
  void pack_if_whole(TilePart part);
  /// Must come before any branch or label.
  void pack_all();

private:
  /// A register with writes that have not reached it yet.
  struct Unpacked {
    Operand home;
    int bits; ///< that belong to the tile
    int writes;
    Crumbs crumbs;
  };
  struct Storage {
    std::vector<Operand> registers;
    int bits;
    int unit; ///< the bits that each register holds

    Operand home(int bit) const { return registers[bit / unit]; }
  };
  struct Dimension {
    Coord coordinate;
    std::string key; ///< in an `at` table
    int64_t size;
  };
  struct Shape {
    int storage;
    int bits;
    std::vector<Dimension> dims;
  };

  const Shape& shape_of(Coord tile);
  int unit_for(Coord tile, int bits) const;
  int take_accumulators(Coord tile, int count);
  int allocate(Coord tile);
  std::deque<Unpacked>::iterator find_unpacked(Operand home);
  /// The part's own registers, if one operand can name exactly those.
  std::optional<Operand> own_registers(TilePart part);
  void note(TilePart part, Piece value);
  void pack(Operand home);

  Builder& builder_;
  const Survey& survey_;
  std::map<Coord, Shape> shapes_;
  std::vector<Storage> storages_;
  std::deque<Unpacked> unpacked_; ///< the oldest first
  int noted_writes_ = 0;
  int accumulators_taken_ = 0;
  int others_taken_ = 0; ///< of the accumulator file, by other tiles
};

Holder holder_of(Coord storage);

} // namespace amdgpu
