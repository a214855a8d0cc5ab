#include "published_loops.hpp"

namespace harness {
namespace {

constexpr u32 half_bytes = 128 * 128; // half of A's or B's tile: 128 rows of 64 elements
constexpr u32 stage_bytes = 4 * half_bytes;

// The halves, in the order in which they lie in LDS and in memory.
enum Half : u32 { b_left, a_top, a_bottom, b_right };
bool is_a(u32 half) { return half == a_top || half == a_bottom; }

std::string four(char file, u32 first) { return fmt::format("{}[{}:{}]", file, first, first + 3); }

// gfx942 fills one stage of LDS through registers, and gfx950 fills two directly.
class Writer {
public:
  Writer(const std::string& target, u32 waves)
      : target_(target), waves_(waves), direct_(target == "gfx950"), steps_(direct_ ? 128 : 65),
        stride_bytes_(128 * steps_) {}

  bool direct() const { return direct_; }
  u32 stages() const { return direct_ ? 2 : 1; }
  u32 pieces() const { return 16 / waves_; } // the loads that fill a half
  u32 blocks(u32 half) const { return is_a(half) || waves_ == 4 ? 4 : 2; }

  // `index` counts through a wave's blocks of 16 rows, then through the two halves of k.
  std::string read(u32 half, u32 stage, u32 index) const {
    const u32 address = 4 + 4 * (stage % stages()) + 2 * u32(is_a(half)) + index / blocks(half);
    return fmt::format("ds_read_b128 {}, v{} offset:{}\n", four('v', operands(half) + 4 * index),
                       address, half * half_bytes + index % blocks(half) * 2048);
  }

  std::string load(u32 half, u32 stage, u32 piece) const {
    const u32 index = half * pieces() + piece;
    if (!direct_)
      return fmt::format("buffer_load_dwordx4 {}, v2, s[4:7], s{} offen\n",
                         four('v', 16 + 4 * index), 16 + index);
    return fmt::format("s_add_u32 m0, s9, {}\n s_nop 0\n"
                       "buffer_load_dwordx4 v2, s[4:7], s{} offen lds\n",
                       stage % 2 * stage_bytes + index * waves_ * 1024, 16 + index);
  }

  std::string write(u32 half, u32 piece) const {
    const u32 index = half * pieces() + piece;
    return fmt::format("ds_write_b128 v3, {} offset:{}\n", four('v', 16 + 4 * index),
                       index * waves_ * 1024);
  }

  // The MFMAs of one quadrant.
  std::vector<std::string> multiply(u32 a, u32 b) const {
    const u32 count = blocks(a) * blocks(b);
    const u32 quadrant = 2 * u32(a == a_bottom) + u32(b == b_right);
    const u32 width = direct_ ? 4 : 2;
    std::vector<std::string> lines;
    for (u32 k = 0; k < 8; k += width)
      for (u32 block = 0; block < count; ++block) {
        const auto factor = [&](u32 half, u32 row) {
          const u32 first = operands(half) + 4 * (k / 4 * blocks(half) + row) + k % 4;
          return fmt::format("v[{}:{}]", first, first + width - 1);
        };
        const u32 sum = 4 * (quadrant * count + block);
        lines.push_back(fmt::format("v_mfma_f32_16x16x{0}_f16 {1}, {2}, {3}, {1}\n", 8 * width,
                                    waves_ == 4 ? four('a', sum) : four('v', 112 + sum),
                                    factor(a, block % 4), factor(b, block / 4)));
      }
    return lines;
  }

  PublishedLoop finish(const std::string& before, const std::string& body,
                       const std::string& after) const {
    const std::string text = addresses() + before + loop(body, steps_ / stages()) + after;
    return {{.body = text, .target = target_, .vgprs = 240, .agprs = waves_ == 4 ? 256U : 0},
            {.input = Words(512 * stride_bytes_ / 4 + 64),
             .workgroup = {64 * waves_, 1, 1},
             .lds_bytes = stages() * stage_bytes},
            stages(),
            direct_ ? 256U : 304};
  }

private:
  // Eight waves keep both halves of A in the same registers.
  u32 operands(u32 half) const {
    return waves_ == 4 ? 80 + 32 * half : is_a(half) ? 48 : half == b_left ? 80 : 96;
  }

  // Eight lanes load a row. Its 16-byte pieces are swizzled by the row's number.
  std::string addresses() const {
    std::string text = fmt::format(R"(
      s_add_u32 s4, s4, 127 // rows start on a cache line
      s_addc_u32 s5, s5, 0
      s_andn2_b32 s4, s4, 127
      s_mov_b32 s6, 0x7fffffff
      s_mov_b32 s7, 0x20000
      v_lshlrev_b32 v3, 4, v0
      v_lshrrev_b32 v12, 3, v0
      v_xor_b32 v2, v12, v0
      v_and_b32 v2, 7, v2
      v_lshlrev_b32 v2, 4, v2
      v_mul_u32_u24 v12, {}, v12
      v_add_u32 v2, v2, v12
      v_readfirstlane_b32 s9, v3
      v_and_b32 v12, 15, v0
      v_bfe_u32 v13, v0, 4, 2
      v_and_b32 v14, 7, v0
      v_xor_b32 v13, v13, v14
      v_lshlrev_b32 v13, 4, v13
      v_lshl_or_b32 v12, v12, 7, v13
      v_bfe_u32 v13, v0, 6, {}
      v_lshl_add_u32 v4, v13, {}, v12
      v_lshrrev_b32 v13, {}, v0
      v_lshl_add_u32 v6, v13, 13, v12
      v_xor_b32 v5, 64, v4
      v_xor_b32 v7, 64, v6
    )",
                                   stride_bytes_, waves_ / 4, 14 - waves_ / 4, 6 + waves_ / 4);
    for (u32 i = 0; i < 4; ++i)
      text += fmt::format("v_add_u32 v{}, {}, v{}\n", 8 + i, stage_bytes, 4 + i);
    text += tile_offsets();
    for (u32 i = 0; i < 4 * pieces(); ++i)
      text += fmt::format("s_add_u32 s{}, {}, {}\n", 16 + i, is_a(i / pieces()) ? "s11" : "s12",
                          i * waves_ * 8 * stride_bytes_);
    return text;
  }

  // Of A's tile in s11 and of B's in s12. Each die takes a run of tiles, in bands of four rows.
  std::string tile_offsets() const {
    return fmt::format(R"(
      s_and_b32 s11, s2, 1
      s_mul_i32 s11, s11, {0}
      s_lshr_b32 s12, s2, 3
      s_add_u32 s12, s12, s11
      s_and_b32 s11, s12, 3
      s_lshr_b32 s12, s12, 2
      s_bfe_u32 s13, s2, 0x20001
      s_lshl2_add_u32 s11, s13, s11
      s_mul_i32 s11, s11, {1}
      s_mul_i32 s12, s12, {1}
    )",
                       direct_ ? 32 : 38, 512 * stride_bytes_);
  }

  std::string target_;
  u32 waves_;
  bool direct_;
  u32 steps_;
  u32 stride_bytes_;
};

const std::string next_step = "s_add_u32 s4, s4, 128\n s_addc_u32 s5, s5, 0\n";

// Multiplies one quadrant, reads a half that the next one needs, and refills the half `region`.
std::string interleaved_region(const Writer& writer, u32 stage, u32 region, bool lds_writes) {
  std::vector<std::string> lines =
      writer.multiply(region % 2 == 0 ? a_top : a_bottom, region < 2 ? b_left : b_right);
  for (u32 i = 0; i < 8; ++i) // as fast as LDS serves four waves
    lines[writer.direct() ? i : 2 * i] += writer.read((region + 2) % 4, stage + region / 2, i);
  for (u32 piece = 0; piece < 4; ++piece) {
    if (writer.direct()) {
      lines[8 + 6 * piece] += writer.load(region, stage, piece);
      continue;
    }
    lines[18 + 10 * piece] +=
        "s_waitcnt vmcnt(15)\n" + (lds_writes ? writer.write(region, piece) : "");
    lines[22 + 10 * piece] += writer.load(region, stage, piece);
  }
  std::string text = writer.direct() ? "s_waitcnt vmcnt(20) lgkmcnt(0)\n s_barrier\n"
                                     : "s_waitcnt lgkmcnt(0)\n s_barrier\n";
  for (const std::string& line : lines)
    text += line;
  return text;
}

// The memory phase that comes before each quadrant, in which one half is read.
std::string memory_phase(const Writer& writer, u32 stage, u32 region) {
  constexpr std::array<u32, 4> read_order{a_top, b_right, a_bottom, b_left};
  const std::array<u32, 2> tile =
      region % 2 == 0 ? std::array<u32, 2>{b_left, b_right} : std::array<u32, 2>{a_top, a_bottom};
  std::string text;
  for (u32 i = 0; !writer.direct() && region < 2 && i < 4; ++i)
    text += writer.load(tile[i / 2], stage, i % 2);
  for (u32 i = 0; i < 2 * writer.blocks(read_order[region]); ++i)
    text += writer.read(read_order[region], stage + region / 3, i);
  for (u32 i = 0; !writer.direct() && region >= 2 && i < 4; ++i)
    text += fmt::format("s_waitcnt vmcnt({})\n{}", (region == 2 ? 7 : 3) - i,
                        writer.write(tile[i / 2], i % 2));
  for (u32 piece = 0; writer.direct() && piece < 2; ++piece) // the half that was read last
    text += writer.load(read_order[(region + 3) % 4], stage, piece);
  return text + (writer.direct() ? "s_waitcnt vmcnt(12) lgkmcnt(0)\n" : "s_waitcnt lgkmcnt(0)\n");
}

} // namespace

PublishedLoop four_wave_loop(const std::string& target, bool lds_writes) {
  const Writer writer(target, 4);
  std::string body;
  for (u32 stage = 0; stage < writer.stages(); ++stage) {
    for (u32 region = 0; region < 4; ++region)
      body += interleaved_region(writer, stage, region, lds_writes);
    body += next_step;
  }
  return writer.finish("", body, "");
}

PublishedLoop eight_wave_loop(const std::string& target) {
  const Writer writer(target, 8);
  std::string body;
  for (u32 stage = 0; stage < writer.stages(); ++stage) {
    for (u32 region = 0; region < 4; ++region) {
      body += memory_phase(writer, stage, region) + "s_barrier\n s_setprio 1\n";
      for (const std::string& line :
           writer.multiply(region < 2 ? a_top : a_bottom, region % 2 == 0 ? b_left : b_right))
        body += line;
      body += "s_setprio 0\n s_barrier\n";
    }
    body += next_step;
  }
  // One barrier more at the start puts waves 4 to 7 a phase behind.
  const auto barrier_unless = [](const char* relation) {
    return fmt::format("s_cmp_{}_u32 s9, 4096\n s_cbranch_scc1 1\n s_barrier\n", relation);
  };
  return writer.finish(barrier_unless("lt"), body, barrier_unless("ge"));
}

} // namespace harness
