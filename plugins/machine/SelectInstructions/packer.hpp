// Puts registers together from elements that lie in other registers.
#pragma once

#include "integers.hpp"

#include <map>

namespace amdgpu {

/// Where a value narrower than a register lies: from `bit` on, in `word >> shift`.
struct Piece {
  Operand word;
  int bit = 0;
  Operand shift{}; ///< 0 or 4 in each lane, for a 4-bit element
};

/// Every element is made of whole crumbs of this many bits.
inline constexpr int crumb = 2;
/// The source of each crumb of a register. An empty one may hold anything.
using Crumbs = std::array<std::optional<Piece>, 32 / crumb>;

/// Fills in `bits` bits from `first` on.
void place(Crumbs& crumbs, int first, int bits, Piece source);

/// Emits no instruction twice, so the registers of one transpose share their first steps. It must
/// not outlive the values that it has read.
class Packer {
public:
  explicit Packer(Builder& builder) : builder_(builder), integers_(builder) {}

  /// Where the crumbs lie side by side, with no shift left to apply.
  Piece gather(const Crumbs& crumbs);
  /// The piece, moved to bit 0.
  Operand word(Piece piece);
  /// A constant must repeat its value throughout its word.
  Piece select(Operand mask, Piece yes, Piece no);

private:
  struct Byte {
    Operand word;
    int index;
    bool operator==(const Byte&) const = default;
  };
  using Bytes = std::array<std::optional<Byte>, 4>;

  /// Crumbs that take the same shift once their bytes are in place.
  struct Group {
    Operand shift;
    int leftward; ///< bits more, from -6 to 6
    Bytes bytes;
    uint32_t mask;
  };

  static std::vector<Group> groups_of(const Crumbs& crumbs);
  Operand gather(Bytes bytes);
  void join(std::optional<Byte>& low, std::optional<Byte>& high);
  Operand permute(const Bytes& bytes);
  Operand once(Opcode opcode, Operand a, Operand b, Operand c);

  Builder& builder_;
  Integers integers_;
  std::map<std::tuple<Opcode, Operand, Operand, Operand>, Operand> done_;
};

} // namespace amdgpu
