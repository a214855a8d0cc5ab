// Polynomials for functions that hardware lacks, in f32, with the highest power first. They are
// minimax fits whose own error stays below a tenth of an ulp.
#pragma once

#include <array>

namespace wavesmith::approximations {

/// tanh(x) = x + x^3 p(x^2) below this; beyond it, 1 - 2 / (1 + exp(2x)) loses nothing.
inline constexpr float tanh_near_limit = 0.625F;
inline constexpr std::array<double, 5> tanh_near{-0.00571704529F, 0.0206505875F, -0.0537434982F,
                                                 0.133314913F, -0.333332839F};

/// erf(x) = x + x p(x^2) below 1.
inline constexpr std::array<double, 7> erf_near{7.8891229e-05F, -0.000802084228F, 0.00518953545F,
                                                -0.0268544446F, 0.112836002F,     -0.376126271F,
                                                0.128379166F};
/// erf(x) = 1 - 2^p(x - 1) from 1 to this, where it rounds to 1.
inline constexpr float erf_far_limit = 4;
inline constexpr std::array<double, 7> erf_far{0.000267726614F, -0.00263459633F, 0.0142695404F,
                                               -0.0598728369F,  -1.21636264F,    -3.80722434F,
                                               -2.66841671F};

} // namespace wavesmith::approximations
