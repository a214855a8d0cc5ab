// Vector conversions between number formats.
#include "isa/vector_ops.hpp"

namespace emulator {
namespace {

// Rounds toward zero and saturates. NaN gives 0.
template <class T> T to_integer(double value) {
  return std::isnan(value) ? 0 : saturate<T>(i64(std::clamp(value, -0x1p40, 0x1p40)));
}

template <class T> T normalised(double value) {
  const double most = std::numeric_limits<T>::max();
  return to_integer<T>(std::nearbyint(std::clamp(value, -1.0, 1.0) * most));
}

template <class From, class To> void add_cast(VectorOps& ops, std::string_view types) {
  ops.add("cvt_", types, [](From a) {
    if constexpr (std::is_integral_v<To>)
      return to_integer<To>(a);
    else
      return To(double(a));
  });
}

void add_casts(VectorOps& ops) {
  add_cast<i32, float>(ops, "f32_i32");
  add_cast<u32, float>(ops, "f32_u32");
  add_cast<Half, float>(ops, "f32_f16");
  add_cast<BFloat, float>(ops, "f32_bf16");
  add_cast<double, float>(ops, "f32_f64");
  add_cast<i32, double>(ops, "f64_i32");
  add_cast<u32, double>(ops, "f64_u32");
  add_cast<float, double>(ops, "f64_f32");
  add_cast<float, Half>(ops, "f16_f32");
  add_cast<i16, Half>(ops, "f16_i16");
  add_cast<u16, Half>(ops, "f16_u16");
  add_cast<float, i32>(ops, "i32_f32");
  add_cast<float, u32>(ops, "u32_f32");
  add_cast<double, i32>(ops, "i32_f64");
  add_cast<double, u32>(ops, "u32_f64");
  add_cast<Half, i16>(ops, "i16_f16");
  add_cast<Half, u16>(ops, "u16_f16");
  ops.add("cvt_i32_i16", [](i16 a) { return i32{a}; });
  ops.add("cvt_u32_u16", [](u16 a) { return u32{a}; });
  ops.add("cvt_flr_i32_f32", [](float a) { return to_integer<i32>(std::floor(a)); });
  ops.add("cvt_rpi_i32_f32", [](float a) { return to_integer<i32>(std::floor(a + 0.5)); });
  ops.add("cvt_off_f32_i4", [](u32 a) { return float(sign_extend(a, 4)) / 16; });
  ops.add("cvt_f32_ubyte0", [](u8 a) { return float(a); });
  ops.add("cvt_f32_ubyte1", [](u32 a) { return float(field(a, 8, 8)); });
  ops.add("cvt_f32_ubyte2", [](u32 a) { return float(field(a, 16, 8)); });
  ops.add("cvt_f32_ubyte3", [](u32 a) { return float(field(a, 24, 8)); });
  for (u32 byte = 1; byte < 4; ++byte)
    ops.use_only("cvt_f32_ubyte" + std::to_string(byte), u64{0xff} << 8 * byte);
}

void add_packing(VectorOps& ops) {
  ops.add("cvt_pk_f16_f32", [](float a, float b) { return Pair<Half>{a, b}; });
  ops.add("cvt_pk_bf16_f32", [](float a, float b) { return Pair<BFloat>{a, b}; });
  ops.add("cvt_pkrtz_f16_f32", [](float a, float b) {
    return encode(f16_format, a, Rounding::toward_zero) |
           encode(f16_format, b, Rounding::toward_zero) << 16;
  });
  ops.add("cvt_pk_u16_u32",
          [](u32 a, u32 b) { return Pair<u16>{saturate<u16>(a), saturate<u16>(b)}; });
  ops.add("cvt_pk_i16_i32",
          [](i32 a, i32 b) { return Pair<i16>{saturate<i16>(a), saturate<i16>(b)}; });
  ops.add("cvt_pknorm_i16_f32",
          [](float a, float b) { return Pair<i16>{normalised<i16>(a), normalised<i16>(b)}; });
  ops.add("cvt_pknorm_u16_f32",
          [](float a, float b) { return Pair<u16>{normalised<u16>(a), normalised<u16>(b)}; });
  ops.add("cvt_pk_u8_f32", [](float a, u32 byte, u32 rest) {
    const u32 shift = byte % 4 * 8;
    return (rest & ~(0xffU << shift)) | u32{to_integer<u8>(std::nearbyint(a))} << shift;
  });
  ops.add("sat_pk_u8_i16",
          [](Pair<i16> a) { return u16(saturate<u8>(a.low) | saturate<u8>(a.high) << 8); });
}

// Only the exponent of a scale counts.
double scale_of(float scale) { return decode_scale(field(std::bit_cast<u32>(scale), 23, 8)); }

// Two codes of a format, side by side.
template <const FloatFormat& Format> using Codes = std::conditional_t<Format.bits() == 8, u16, u8>;

// `saturates` is MODE.FP16_OVFL.
template <const FloatFormat& Format> Codes<Format> pack(double low, double high, bool saturates) {
  const Rounding rounding = saturates ? Rounding::nearest_even_saturating : Rounding::nearest_even;
  return encode(Format, low, rounding) | encode(Format, high, rounding) << Format.bits();
}

template <class T, const FloatFormat& Format> Pair<T> unpack(u32 codes, double scale) {
  return {T(decode(Format, codes) * scale), T(decode(Format, codes >> Format.bits()) * scale)};
}

template <const FloatFormat& Format> void add_fp8(VectorOps& ops, const std::string& name) {
  ops.add("cvt_f32_", name, [](u8 a) { return decode(Format, a); });
  ops.add("cvt_pk_f32_", name, [](u16 a) { return unpack<float, Format>(a, 1); });
  ops.add("cvt_pk_", name + "_f32",
          [](float a, float b, bool saturates) { return pack<Format>(a, b, saturates); });
}

template <const FloatFormat& A, const FloatFormat& B>
void add_fp8_dot(VectorOps& ops, std::string_view types) {
  ops.add("dot4_f32_", types, [](u32 a, u32 b, float c) {
    double sum = c;
    for (u32 first = 0; first < 32; first += 8)
      sum += decode(A, a >> first) * decode(B, b >> first);
    return float(sum);
  });
}

template <class T, const FloatFormat& Format>
void add_scaled_pairs(VectorOps& ops, const std::string& name, const std::string& type) {
  ops.add("cvt_scalef32_pk_", type + "_" + name,
          [](Codes<Format> a, float scale) { return unpack<T, Format>(a, scale_of(scale)); });
  if constexpr (std::is_same_v<T, float>)
    ops.add("cvt_scalef32_pk_", name + "_f32", [](float a, float b, float scale, bool saturates) {
      return pack<Format>(a / scale_of(scale), b / scale_of(scale), saturates);
    });
  else
    ops.add("cvt_scalef32_pk_", name + "_" + type, [](Pair<T> a, float scale, bool saturates) {
      return pack<Format>(a.low / scale_of(scale), a.high / scale_of(scale), saturates);
    });
}

template <const FloatFormat& Format> void add_scaled(VectorOps& ops, const std::string& name) {
  add_scaled_pairs<float, Format>(ops, name, "f32");
  add_scaled_pairs<Half, Format>(ops, name, "f16");
  add_scaled_pairs<BFloat, Format>(ops, name, "bf16");
  if constexpr (Format.bits() == 8) {
    ops.add("cvt_scalef32_f32_", name,
            [](u8 a, float scale) { return float(decode(Format, a) * scale_of(scale)); });
    ops.add("cvt_scalef32_f16_", name,
            [](u8 a, float scale) { return Half(decode(Format, a) * scale_of(scale)); });
  }
}

} // namespace

void add_conversions(VectorOps& ops, bool ocp_fp8) {
  add_casts(ops);
  add_packing(ops);
  if (!ocp_fp8) {
    add_fp8<e4m3fnuz_format>(ops, "fp8");
    add_fp8<e5m2fnuz_format>(ops, "bf8");
    return;
  }
  add_fp8<e4m3_format>(ops, "fp8");
  add_fp8<e5m2_format>(ops, "bf8");
  add_fp8_dot<e4m3_format, e4m3_format>(ops, "fp8_fp8");
  add_fp8_dot<e4m3_format, e5m2_format>(ops, "fp8_bf8");
  add_fp8_dot<e5m2_format, e4m3_format>(ops, "bf8_fp8");
  add_fp8_dot<e5m2_format, e5m2_format>(ops, "bf8_bf8");
  add_scaled<e4m3_format>(ops, "fp8");
  add_scaled<e5m2_format>(ops, "bf8");
  add_scaled<e2m1_format>(ops, "fp4");
}

} // namespace emulator
