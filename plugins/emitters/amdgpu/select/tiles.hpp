// The registers of WaveTiles, read and written by the byte.
#pragma once

#include "integers.hpp"
#include "strategy.hpp"
#include "survey.hpp"

#include <deque>

namespace amdgpu {

/// Some bytes of a tile's storage.
struct TilePart {
  int storage;
  int first;
  int bytes;

  int registers() const { return (bytes + 3) / 4; }
};

/// The value of each dimension that an operation covers by itself.
using Element = std::vector<std::pair<Coord, int64_t>>;

/// Narrow elements are packed. A write to a part of a register is only noted at first: packing each
/// narrow load as it is issued would mean waiting for each in turn.
class Tiles {
public:
  Tiles(Builder& builder, const Survey& survey, Strategy strategy)
      : builder_(builder), survey_(survey), strategy_(strategy) {}

  /// The `count` elements that start where `op` and `element` say.
  TilePart part(Op op, Coord tile, const Element& element, int64_t count);

  /// Registers that start with the part. What follows its last byte means nothing.
  Operand read(TilePart part);
  /// The part's own registers, if one operand can name exactly those.
  std::optional<Operand> own_registers(TilePart part);
  /// Where an instruction should put the part, before write() is told of it.
  Operand destination(TilePart part);
  void write(TilePart part, Operand value);
  /// Packs at once what write() has completed. For values that no load is still to deliver.
  void pack_if_whole(TilePart part);
  /// Must come before any branch or label.
  void pack_all();

private:
  struct Byte {
    Operand word;
    int index;
  };
  using Bytes = std::array<std::optional<Byte>, 4>;

  /// A register with writes that have not reached it yet.
  struct Unpacked {
    Operand home;
    Bytes bytes;
  };
  struct Storage {
    std::vector<Operand> registers;
    int bytes;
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
  int allocate(Coord tile);
  std::deque<Unpacked>::iterator find_unpacked(Operand home);
  Byte byte_at(int storage, int index);
  Operand gather(const Bytes& bytes);
  void pack(Operand home);

  Builder& builder_;
  const Survey& survey_;
  Strategy strategy_;
  std::map<Coord, Shape> shapes_;
  std::vector<Storage> storages_;
  std::deque<Unpacked> unpacked_; ///< the oldest first
  std::set<int> zeroed_;
  int accumulators_taken_ = 0;
};

Holder holder_of(Coord storage);

} // namespace amdgpu
