#include "harness.hpp"

#include <cmath>

using namespace harness;

namespace {

/// Two waves load two elements for each lane into %t, run `body`, and store %t.
Kernel around(const std::string& type, const std::string& body, const std::string& target) {
  const auto each = [&](const char* kind, char tensor) {
    return repeat(2,
                  fmt::format("{}(tile: %t, tensor: %{}_{}, base: %{:c}, at: {{{{%e: {{0}}}}}}, "
                              "offset: ({{1}} + %wave * 64 + %lane) * {})",
                              kind, tensor, type, std::toupper(tensor), type == "f64" ? 8 : 4),
                  128);
  };
  return {.coordinates = fmt::format(R"(%e = Unroll(size: 2)
                                        %t = WaveTile(type: "{0}", dims: [%e])
                                        %other = WaveTile(type: "{0}", dims: [%e]))",
                                     type),
          .body = each("LoadTiled", 'x') + body + each("StoreTiled", 'y'),
          .waves = 2,
          .target = target};
}

std::string butterfly(const std::string& combined) {
  std::string body;
  for (const int flip : {1, 2, 7, 15, 16, 32})
    body += fmt::format("Shuffle(result: %other, source: %t, flip: {})\n"
                        "Assign(result: %t, value: {})\n",
                        flip, combined);
  return body;
}

template <class Number> void check_flips(const std::string& type, const std::string& target) {
  std::vector<Number> input = counting<Number>(256);
  for (Number& number : input)
    number /= 3;
  for (int flip = 1; flip < 64; flip += flip < 17 ? 1 : 15) {
    std::vector<Number> expected(input.size());
    for (size_t i = 0; i < input.size(); ++i)
      expected[i] = input[i ^ flip];
    const std::string body = fmt::format("Shuffle(result: %t, source: %t, flip: {})\n", flip);
    CHECK(Emitted(around(type, body, target)).run<Number>(input, 256) == expected);
  }
}

} // namespace

TEST_CASE("a Shuffle gives each lane the value of the lane that it flips to") {
  check_flips<float>("f32", "gfx90a");
  check_flips<float>("f32", "gfx950");
  check_flips<double>("f64", "gfx942");
}

TEST_CASE("a sum across a row of lanes takes one instruction for each step") {
  Emitted emitted(around("f32", butterfly("%t + %other"), "gfx942"));
  CHECK(starting(emitted.instructions(), "v_add_f32_dpp").size() == 2 * 4);
  CHECK(starting(emitted.instructions(), "v_mov_b32_dpp").empty());
  const std::vector<float> sums = emitted.run<float>(counting<float>(256, 0), 256);
  for (int i = 0; i < 256; ++i)
    CHECK(sums[i] == i / 64 * 4096 + 2016);
}

TEST_CASE("a shuffle is not folded past a change to its source") {
  const std::string body = R"(Shuffle(result: %other, source: %t, flip: 1)
                              Assign(result: %t, value: %t * 1000)
                              Assign(result: %t, value: %t + %other))";
  const std::vector<int> got =
      Emitted(around("i32", body, "gfx942")).run<int>(counting<int>(256, 0), 256);
  for (int i = 0; i < 256; ++i)
    CHECK(got[i] == i * 1000 + (i ^ 1));
}

TEST_CASE("a maximum across lanes passes a NaN on") {
  std::vector<float> input = counting<float>(256, 0);
  input[70] = NAN;
  for (const char* target : {"gfx90a", "gfx942", "gfx950"}) {
    const std::vector<float> got =
        Emitted(around("f32", butterfly("max_nan(%t, %other)"), target)).run<float>(input, 256);
    for (int i = 0; i < 256; ++i)
      CHECK((i / 64 == 1 ? std::isnan(got[i]) : got[i] == (i | 63)));
  }
}
