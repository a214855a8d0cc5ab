#include <wavesmith/draft/numeric.hpp>

#include <doctest/doctest.h>

#include <cmath>

using namespace wavesmith;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::array<ws_type, 7> small_floats{WS_F16,      WS_BF16,     WS_E4M3, WS_E5M2,
                                              WS_E4M3FNUZ, WS_E5M2FNUZ, WS_E2M1};

} // namespace

TEST_CASE("Each small float has its published smallest and largest number") {
  struct Limits {
    ws_type type;
    double smallest;
    uint64_t code_of_one;
    double largest;
    uint64_t code_of_largest;
  };
  for (const Limits& limits : {Limits{WS_F16, 0x1p-24, 0x3c00, 65504, 0x7bff},
                               {WS_BF16, 0x1p-133, 0x3f80, 0x1.fep127, 0x7f7f},
                               {WS_E4M3, 0x1p-9, 0x38, 448, 0x7e},
                               {WS_E5M2, 0x1p-16, 0x3c, 57344, 0x7b},
                               {WS_E4M3FNUZ, 0x1p-10, 0x40, 240, 0x7f},
                               {WS_E5M2FNUZ, 0x1p-17, 0x40, 57344, 0x7f},
                               {WS_E2M1, 0.5, 0x2, 6, 0x7}}) {
    CAPTURE(limits.type);
    CHECK(decode(limits.type, 1) == limits.smallest);
    CHECK(encode(limits.type, 1) == limits.code_of_one);
    CHECK(decode(limits.type, limits.code_of_largest) == limits.largest);
  }
}

TEST_CASE("Every code comes back, and every gap between codes rounds to nearest even") {
  for (const ws_type type : small_floats) {
    CAPTURE(type);
    int wrong = 0;
    for (uint64_t code = 0; code < uint64_t{1} << bit_size(type); ++code) {
      const double value = decode(type, code);
      const double next = decode(type, code + 1);
      wrong += std::isfinite(value) && encode(type, value) != code ? 1 : 0;
      if (!std::isfinite(next) || !(std::fabs(next) > std::fabs(value)))
        continue;
      const double middle = (value + next) / 2;
      wrong += encode(type, middle) != code + code % 2 ? 1 : 0;
      wrong += encode(type, std::nextafter(middle, value)) != code ? 1 : 0;
      wrong += encode(type, std::nextafter(middle, next)) != code + 1 ? 1 : 0;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("Wide floats overflow to infinity, and narrow ones and integers saturate") {
  CHECK(round_to(WS_F16, 65519.9) == 65504);
  CHECK(round_to(WS_F16, -65520) == -infinity);
  CHECK(round_to(WS_BF16, 1e39) == infinity);
  CHECK(round_to(WS_E4M3, 1e9) == 448);
  CHECK(round_to(WS_E5M2, -infinity) == -57344);
  CHECK(decode(WS_E5M2, 0x7c) == infinity);
  CHECK(round_to(WS_E2M1, -100) == -6);
  CHECK(round_to(WS_I8, 127.5) == 127);
  CHECK(round_to(WS_I8, -2.5) == -2);
  CHECK(round_to(WS_I32, -1e30) == INT32_MIN);
  CHECK(round_to(WS_I32, 3.5) == 4);
}

TEST_CASE("NaN stays NaN in each type that has one, and fnuz has no negative zero") {
  for (const ws_type type : small_floats)
    CHECK(std::isnan(round_to(type, NAN)) == (type != WS_E2M1));
  CHECK(round_to(WS_I32, NAN) == 0);
  CHECK(encode(WS_F16, -0.0) == 0x8000);
  CHECK(encode(WS_E4M3FNUZ, -1e-9) == 0);
  CHECK(std::isnan(decode(WS_E5M2FNUZ, 0x80)));
}

TEST_CASE("e8m0 holds the powers of two") {
  CHECK(decode(WS_E8M0, 0) == 0x1p-127);
  CHECK(encode(WS_E8M0, 1) == 127);
  CHECK(round_to(WS_E8M0, 5) == 4);
  CHECK(round_to(WS_E8M0, infinity) == 0x1p127);
  CHECK(std::isnan(decode(WS_E8M0, 0xff)));
}

TEST_CASE("Elements are little-endian, and fp4 fills a byte from its low half") {
  std::array<unsigned char, 5> bytes{};
  write_element(WS_F16, bytes.data() + 1, 1, 1.0);
  write_element(WS_E2M1, bytes.data(), 1, -6);
  write_element(WS_E2M1, bytes.data(), 0, 0.5);
  CHECK(bytes == std::array<unsigned char, 5>{0xf1, 0, 0, 0, 0x3c});
  CHECK(read_element(WS_E2M1, bytes.data(), 1) == -6);
  CHECK(read_element(WS_I8, bytes.data(), 0) == -15);
}

TEST_CASE("Four 6-bit elements share three bytes, low bits first") {
  std::array<unsigned char, 3> bytes{};
  for (int i = 0; i < 4; ++i)
    write_element(WS_E2M3, bytes.data(), i, (i + 1) * 0.125);
  CHECK(bytes == std::array<unsigned char, 3>{0x81, 0x30, 0x10});
  CHECK(read_element(WS_E2M3, bytes.data(), 2) == 0.375);
  CHECK(read_element(WS_I4, bytes.data(), 1) == -8);
}
