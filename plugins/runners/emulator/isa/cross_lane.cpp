// Vector instructions that move data between lanes.
#include "isa/families.hpp"
#include "isa/vector_plan.hpp"
#include "machine/wave.hpp"

namespace emulator {
namespace {

// The lane that a DPP control reads for this lane, or a negative number if there is none.
int dpp_source(u32 control, int lane) {
  const int row = lane & ~15;
  const int place = lane & 15;
  const int amount = int(control & 15);
  if (control < 0x100)
    return (lane & ~3) + int(field(control, 2 * (lane & 3), 2));
  switch (control & ~15U) {
  case 0x100: return place + amount < 16 ? lane + amount : -1; // row_shl
  case 0x110: return place >= amount ? lane - amount : -1;     // row_shr
  case 0x120: return row + ((place - amount) & 15);            // row_ror
  case 0x150: return row + amount;                             // row_newbcast
  default: break;
  }
  switch (control) {
  case 0x130: return lane < 63 ? lane + 1 : -1; // wave_shl
  case 0x134: return (lane + 1) & 63;           // wave_rol
  case 0x138: return lane - 1;                  // wave_shr
  case 0x13c: return (lane - 1) & 63;           // wave_ror
  case 0x140: return lane ^ 15;                 // row_mirror
  case 0x141: return lane ^ 7;                  // row_half_mirror
  case 0x142: return row - 1;                   // row_bcast:15
  case 0x143: return lane >= 32 ? 31 : -1;      // row_bcast:31
  default: refuse("it does not know DPP control {:#x}", control);
  }
}

u32 selected_lane(const Wave& wave, const Operand& selector) {
  wave.require_defined(selector, all_lanes, "a lane number");
  return wave.registers.scalar(selector).value % lane_count;
}

void bind_read_lane(const Decoding& decoding, bool first_active) {
  const Operand selector = first_active ? Operand{} : decoding.read(2, Role::lane_select);
  if (!decoding.syntax.operand(1).is_vector())
    refuse("its source is not a vector register");
  decoding.instruction.execute = [=, to = decoding.write(0).first,
                                  from = decoding.read(1).first](Wave& wave) {
    Registers& registers = wave.registers;
    const u32 lane =
        first_active ? *Lanes(registers.exec()) % lane_count : selected_lane(wave, selector);
    registers.set_scalar(to, 1, {registers.row(from)[lane], registers.shadow(from, lane)});
  };
}

void bind_write_lane(const Decoding& decoding) {
  decoding.instruction.execute = [to = decoding.write(0).first, from = decoding.read(1),
                                  selector = decoding.read(2, Role::lane_select)](Wave& wave) {
    const Scalar scalar = wave.registers.scalar(from);
    const u32 lane = selected_lane(wave, selector);
    Row values{};
    Row shadow{};
    values[lane] = scalar.value;
    shadow[lane] = scalar.shadow;
    wave.registers.write(to, values, shadow, LaneMask{1} << lane);
  };
}

// Exchanges lane l + distance of the first register with lane l of the second, for l in `lanes`.
void bind_swap(const Decoding& decoding, u32 distance, LaneMask lanes) {
  decoding.read(0);
  decoding.read(1);
  decoding.instruction.traits.swaps_lanes = distance != 0;
  decoding.instruction.execute = [=, first = decoding.write(0).first,
                                  second = decoding.write(1).first](Wave& wave) {
    Registers& registers = wave.registers;
    std::array rows{registers.row(first), registers.row(second), registers.shadow(first),
                    registers.shadow(second)};
    for (const u32 lane : Lanes(lanes)) {
      std::swap(rows[0][lane + distance], rows[1][lane]);
      std::swap(rows[2][lane + distance], rows[3][lane]);
    }
    registers.write(first, rows[0], rows[2], registers.exec() & lanes << distance);
    registers.write(second, rows[1], rows[3], registers.exec() & lanes);
  };
}

} // namespace

std::optional<LaneShuffle> lane_shuffle(const Syntax& syntax) {
  if (!syntax.dpp)
    return std::nullopt;
  const u32 word = syntax.encoding >> 32;
  LaneShuffle shuffle{.zero_if_missing = bit(word, 19)};
  for (u32 lane = 0; lane < lane_count; ++lane) {
    const int source = dpp_source(field(word, 8, 9), int(lane));
    shuffle.from[lane] = std::max(source, 0);
    shuffle.has_source |= LaneMask{source >= 0} << lane;
    shuffle.enabled |= LaneMask{bit(word, 28 + lane / 16) && bit(word, 24 + lane / 4 % 4)} << lane;
  }
  return shuffle;
}

bool bind_cross_lane(const Decoding& decoding) {
  const std::string& name = decoding.syntax.mnemonic;
  Instruction& instruction = decoding.instruction;
  if (name == "v_readlane_b32" || name == "v_readfirstlane_b32")
    bind_read_lane(decoding, name == "v_readfirstlane_b32");
  else if (name == "v_writelane_b32")
    bind_write_lane(decoding);
  else if (name == "v_swap_b32")
    bind_swap(decoding, 0, all_lanes);
  else if (name == "v_permlane16_swap_b32")
    bind_swap(decoding, 16, 0x0000'ffff'0000'ffff);
  else if (name == "v_permlane32_swap_b32")
    bind_swap(decoding, 32, 0xffff'ffff);
  else if (name == "v_nop")
    instruction.execute = [](Wave&) {};
  else
    return false;
  instruction.unit = Unit::vector;
  instruction.traits.keeps_rest = name == "v_writelane_b32";
  instruction.traits.single_lane = name.ends_with("lane_b32");
  return true;
}

} // namespace emulator
