// The registers of WaveTiles.
#pragma once

#include "code.hpp"

#include <wavesmith/draft/widening.hpp>
#include <wavesmith/tiles.hpp>

#include <map>

namespace ptx {

/// An element of a tile, counted in its storage.
struct Place {
  wavesmith::Coord storage;
  int64_t first;
};

/// Narrow elements lie packed in words, as wide accesses and matrix instructions want them. Only a
/// tile that is ever written one element at a time keeps them apart.
class Tiles {
public:
  Tiles(Code& code, wavesmith::Op kernel);

  /// `element` gives the dims that `op` leaves open.
  static Place place(wavesmith::Op op, wavesmith::Coord tile, const wavesmith::Bindings& element);
  bool is_paired(wavesmith::Coord storage) const;

  Operand read(Place place);
  void write(Place place, const Operand& value);
  /// Where an element of 16 bits or fewer lies.
  wavesmith::Field<Operand> field(Place place);
  /// Up to 32 bits of a tile of 8-bit or narrower elements, counted from `place`, in a word.
  Operand read_bits(Place place, int64_t first, int count);
  void write_bits(Place place, int64_t first, int count, const Operand& word);
  /// The registers that hold `count` elements: of 32 bits, unless an element has 64.
  std::vector<Operand> read_words(Place place, int64_t count);
  /// The element's own register, in a tile that is not paired.
  Operand home(Place place);
  /// Where an instruction should put `count` elements. finish_words() must follow it.
  std::vector<Operand> destination_words(Place place, int64_t count);
  void finish_words(Place place, const std::vector<Operand>& words);

private:
  const std::vector<Operand>& registers_of(wavesmith::Coord storage);
  /// The bits of a tile of 8-bit or narrower elements that each register holds.
  int unit_of(wavesmith::Coord storage) const;
  bool has_halves(wavesmith::Coord storage) const;

  Code& code_;
  std::map<wavesmith::Coord, int64_t> units_; ///< the fewest bits that are written at once
  std::map<wavesmith::Coord, std::vector<Operand>> registers_;
};

} // namespace ptx
