// The processors. Their wait states are those of LLVM 22's hazard recogniser, or of AMD's CDNA4
// instruction set guide where that asks for more. An instruction accumulates in place or onto 0, so
// the shorter wait before its input C may be overwritten never decides.
#pragma once

#include <wavesmith/draft/amdgpu/processor.hpp>

#include <algorithm>

namespace amdgpu {
namespace detail {

inline constexpr MatrixHazards cdna2{.accumulates = 0, .reads = 3, .stores = 3, .overwrites = 3};
inline constexpr MatrixHazards cdna3{.accumulates = 1, .reads = 3, .stores = 3, .overwrites = 3};
inline constexpr MatrixHazards cdna4{.accumulates = 2, .reads = 4, .stores = 4, .overwrites = 4};
inline constexpr MatrixHazards single{.accumulates = 0, .reads = 2, .stores = 2, .overwrites = 2};
inline constexpr MatrixHazards double_fast{
    .accumulates = 1, .reads = 3, .stores = 10, .overwrites = 3};
inline constexpr MatrixHazards double_slow{
    .accumulates = 1, .reads = 3, .stores = 2, .overwrites = 3};

inline constexpr auto gfx90a_forms = std::to_array<MatrixForm>({
    {"v_mfma_f32_16x16x16f16", "F32_16X16X16F16", 8, cdna2},
    {"v_mfma_f32_32x32x8f16", "F32_32X32X8F16", 16, cdna2},
    {"v_mfma_f32_16x16x16bf16_1k", "F32_16X16X16BF16_1K", 8, cdna2},
    {"v_mfma_f32_32x32x8bf16_1k", "F32_32X32X8BF16_1K", 16, cdna2},
    {"v_mfma_i32_16x16x16i8", "I32_16X16X16I8", 8, cdna2},
    {"v_mfma_i32_32x32x8i8", "I32_32X32X8I8", 16, cdna2},
    {"v_mfma_f32_16x16x4f32", "F32_16X16X4F32", 8, cdna2},
    {"v_mfma_f32_32x32x2f32", "F32_32X32X2F32", 16, cdna2},
    {"v_mfma_f64_16x16x4f64", "F64_16X16X4F64", 8, double_fast, true},
});

/// What gfx942 and gfx950 share, followed by the forms of one of them.
template <size_t Count>
constexpr auto since_gfx942(MatrixHazards narrow, const MatrixForm (&own)[Count]) {
  const auto shared = std::to_array<MatrixForm>({
      {"v_mfma_f32_16x16x16_f16", "F32_16X16X16F16", 4, narrow},
      {"v_mfma_f32_32x32x8_f16", "F32_32X32X8F16", 8, narrow},
      {"v_mfma_f32_16x16x16_bf16", "F32_16X16X16BF16_1K", 4, narrow},
      {"v_mfma_f32_32x32x8_bf16", "F32_32X32X8BF16_1K", 8, narrow},
      {"v_mfma_i32_16x16x32_i8", "I32_16X16X32I8", 4, narrow},
      {"v_mfma_i32_32x32x16_i8", "I32_32X32X16I8", 8, narrow},
      {"v_mfma_f32_16x16x32_fp8_fp8", "F32_16X16X32_FP8_FP8", 4, narrow},
      {"v_mfma_f32_16x16x32_fp8_bf8", "F32_16X16X32_FP8_BF8", 4, narrow},
      {"v_mfma_f32_16x16x32_bf8_fp8", "F32_16X16X32_BF8_FP8", 4, narrow},
      {"v_mfma_f32_16x16x32_bf8_bf8", "F32_16X16X32_BF8_BF8", 4, narrow},
      {"v_mfma_f32_32x32x16_fp8_fp8", "F32_32X32X16_FP8_FP8", 8, narrow},
      {"v_mfma_f32_32x32x16_fp8_bf8", "F32_32X32X16_FP8_BF8", 8, narrow},
      {"v_mfma_f32_32x32x16_bf8_fp8", "F32_32X32X16_BF8_FP8", 8, narrow},
      {"v_mfma_f32_32x32x16_bf8_bf8", "F32_32X32X16_BF8_BF8", 8, narrow},
      {"v_mfma_f32_16x16x4_f32", "F32_16X16X4F32", 8, single},
      {"v_mfma_f32_32x32x2_f32", "F32_32X32X2F32", 16, single},
  });
  std::array<MatrixForm, std::tuple_size_v<decltype(shared)> + Count> forms{};
  std::copy(own, own + Count, std::copy(shared.begin(), shared.end(), forms.begin()));
  return forms;
}

inline constexpr auto gfx942_forms =
    since_gfx942(cdna3, {{"v_mfma_f64_16x16x4_f64", "F64_16X16X4F64", 8, double_fast, true},
                         {"v_mfma_f32_16x16x8_xf32", "F32_16X16X8XF32", 4, cdna3},
                         {"v_mfma_f32_32x32x4_xf32", "F32_32X32X4XF32", 8, cdna3}});

inline constexpr auto gfx950_forms = since_gfx942(
    cdna4, {{"v_mfma_f64_16x16x4_f64", "F64_16X16X4F64", 16, double_slow, true},
            {"v_mfma_f32_16x16x32_f16", "F32_16X16X32_F16", 4, cdna4},
            {"v_mfma_f32_32x32x16_f16", "F32_32X32X16_F16", 8, cdna4},
            {"v_mfma_f32_16x16x32_bf16", "F32_16X16X32_BF16", 4, cdna4},
            {"v_mfma_f32_32x32x16_bf16", "F32_32X32X16_BF16", 8, cdna4},
            {"v_mfma_i32_16x16x64_i8", "I32_16X16X64_I8", 4, cdna4},
            {"v_mfma_i32_32x32x32_i8", "I32_32X32X32_I8", 8, cdna4},
            {"v_mfma_f32_16x16x128_f8f6f4", "F32_16X16X128_F8F6F4", 4, cdna4, false, 4},
            {"v_mfma_f32_16x16x128_f8f6f4", "F32_16X16X128_F8F6F4", 8, cdna4, false, 8},
            {"v_mfma_f32_32x32x64_f8f6f4", "F32_32X32X64_F8F6F4", 8, cdna4, false, 4},
            {"v_mfma_f32_32x32x64_f8f6f4", "F32_32X32X64_F8F6F4", 16, cdna4, false, 8}});

inline constexpr Hazards gfx90a_hazards{.scalar_result_to_valu = 0,
                                        .valu_to_readfirstlane = 0,
                                        .forwarded_to_valu = 0,
                                        .wide_store_to_overwrite = 1,
                                        .valu_across_f64_matrix_to_memory = 2};
inline constexpr Hazards later_hazards{.scalar_result_to_valu = 2,
                                       .valu_to_readfirstlane = 1,
                                       .forwarded_to_valu = 1,
                                       .wide_store_to_overwrite = 2,
                                       .valu_across_f64_matrix_to_memory = 0};

inline constexpr auto processors = std::to_array<Processor>({
    {.name = "gfx90a",
     .matrix_suffix = "gfx90a",
     .hazards = gfx90a_hazards,
     .matrix_forms = gfx90a_forms},
    {.name = "gfx942",
     .matrix_suffix = "gfx940",
     .has_lshl_add_u64 = true,
     .fp8_types = {"e4m3fnuz", "e5m2fnuz"},
     .hazards = later_hazards,
     .matrix_forms = gfx942_forms},
    {.name = "gfx950",
     .matrix_suffix = "gfx940",
     .has_lshl_add_u64 = true,
     .has_packed_conversions = true,
     .has_maximum3 = true,
     .fp8_types = {"e4m3", "e5m2"},
     .hazards = later_hazards,
     .matrix_forms = gfx950_forms},
});

} // namespace detail

inline const Processor& find_processor(std::string_view name) {
  for (const Processor& processor : detail::processors)
    if (processor.name == name)
      return processor;
  wavesmith::refuse("the target {} is not supported: use gfx90a, gfx942 or gfx950", name);
}

} // namespace amdgpu
