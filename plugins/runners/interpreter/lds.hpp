// A workgroup's LDS, which remembers who touched each element since the last barrier. So a race
// shows whichever of its two accesses happens to run first.
#pragma once

#include "program.hpp"
#include "strip.hpp"

namespace wavesmith::interpreter {

/// One element for each active lane, numbered as if all of LDS were an array of `type`.
struct LdsStrip {
  int wave;
  ws_type type;
  size_t buffer;
  int64_t slot;
  Mask active;
  Lanes<int64_t> first_bits;
};

/// Why an access races, as the end of a sentence. Null if it does not.
using Race = const char*;

class Lds {
public:
  explicit Lds(const Program& program);

  void forget();
  void pass_barrier() { ++epoch_; }

  Race read(const LdsStrip& strip, Bits& bits);
  Race write(const LdsStrip& strip, const Bits& bits);
  /// A write that takes effect at `land`.
  Race send(const LdsStrip& strip, const Bits& bits);
  void land(int wave, size_t buffer, std::optional<int64_t> slot);

private:
  /// Nobody, one wave, or several.
  class Waves {
  public:
    void add(int wave) { code_ = has_other_than(wave) ? several : wave + 1; }
    bool has_other_than(int wave) const { return code_ != 0 && code_ != wave + 1; }

  private:
    static constexpr uint8_t several = UINT8_MAX;
    uint8_t code_ = 0;
  };

  /// The history of as many bits as the narrowest element has.
  struct Cell {
    uint32_t epoch = 0;
    uint32_t in_flight = 0;
    Waves readers;
    Waves writers;
    bool defined = false;
  };

  struct Flight {
    LdsStrip strip;
    Mask undefined;
  };

  template <class Visit> void for_each_cell(const LdsStrip& strip, const Visit& visit);
  static Race race_of_write(const Cell& cell, int wave, bool changes);

  bool independent_;
  int cell_bits_ = 64;
  uint32_t epoch_ = 0;
  std::vector<std::byte> data_;
  std::vector<std::byte> incoming_;
  std::vector<Cell> cells_;
  std::vector<std::vector<Flight>> in_flight_; ///< by wave
};

} // namespace wavesmith::interpreter
