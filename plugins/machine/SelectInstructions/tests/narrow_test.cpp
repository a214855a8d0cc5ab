// Tiles of elements narrower than a register: loading, moving, selecting and converting them.
#include "harness.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <functional>
#include <random>

using namespace harness;

namespace {

/// Each lane has a block of `rows` x `columns` elements. The tile %in is over [%r, %c].
struct Blocks {
  ws_type from;
  ws_type to;
  int rows = 2;
  int columns = 8;
  std::string target = "gfx950";
  std::string result_dims = "%r, %c"; ///< of the tile %out

  int count() const { return rows * columns; }

  /// Moves a whole tile, through a flat View of it.
  std::string moving(std::string_view head, ws_type type) const {
    const int width = std::min(count(), 128 / bit_size(type));
    std::string text;
    for (int i = 0; i < count(); i += width)
      text += fmt::format("{}_{}, offset: %lane * {}, immediate: {}, width: {}, at: {{%i: {}}})\n",
                          head, type_name(type), count() * bit_size(type) / 8,
                          i * bit_size(type) / 8, width, i);
    return text;
  }

  Kernel kernel(const std::string& work) const {
    return {.coordinates =
                fmt::format(R"(%step = ForLoop(size: 2)
                %r = Dimension(size: {2})
                %c = Dimension(size: {3})
                %i = Dimension(size: {4})
                %lds = LDS(type: "{0}", size: 8192, address: 0)
                %in = WaveTile(type: "{0}", dims: [%r, %c])
                %out = WaveTile(type: "{1}", dims: [{5}])
                %flat_in = WaveTile(type: "{0}", dims: [%i])
                %flat_out = WaveTile(type: "{1}", dims: [%i])
                %flat_in <- View(%in)
                %flat_out <- View(%out))",
                            type_name(from), type_name(to), rows, columns, count(), result_dims),
            .body = moving("LoadTiled(tile: %flat_in, base: %X, tensor: %x", from) + work + "\n" +
                    moving("StoreTiled(tile: %flat_out, base: %Y, tensor: %y", to),
            .target = target};
  }
};

/// Gives the input's element of any index, counting through all lanes.
using Input = std::function<double(int)>;

/// Runs `work` on random bits, with %n = 37, and compares each element of the output.
Emitted check(const Blocks& blocks, const std::string& work,
              const std::function<double(const Input&, int)>& wanted) {
  INFO(std::string(type_name(blocks.from)), " to ", std::string(type_name(blocks.to)), " on ",
       blocks.target, ": ", work);
  const int count = 64 * blocks.count();
  std::vector<uint8_t> input(count * bit_size(blocks.from) / 8);
  std::ranges::generate(input, std::minstd_rand(count));
  Emitted emitted(blocks.kernel(work));
  const auto output = emitted.run<uint8_t>(input, count * bit_size(blocks.to) / 8, {{{"n", 37}}});
  const Input at = [&](int i) { return read_element(blocks.from, input.data(), i); };
  int wrong = 0;
  for (int i = 0; i < count; ++i) {
    const double got = read_element(blocks.to, output.data(), i);
    const double right = round_to(blocks.to, wanted(at, i));
    wrong += got == right || (std::isnan(got) && std::isnan(right)) ? 0 : 1;
  }
  CHECK(wrong == 0);
  return emitted;
}

double same(const Input& input, int i) { return input(i); }

std::string in_loop(const std::string& work) {
  return "ForLoop(counter: %step, begin: 0, end: 2) {\n" + work + "\n}";
}

/// The vector instructions that one step takes.
size_t cost(const Emitted& emitted) { return starting(emitted.loop(), "v_").size(); }

constexpr std::array narrow_types{WS_F16, WS_BF16, WS_I8, WS_E4M3, WS_E8M0, WS_E2M1};

} // namespace

TEST_CASE("a transpose takes one v_perm_b32 for each register of 16-bit elements, two for 8-bit") {
  for (const auto& [type, rows, columns, each] : {std::tuple(WS_F16, 4, 8, 1),
                                                  {WS_BF16, 2, 8, 1},
                                                  {WS_I8, 4, 16, 2},
                                                  {WS_E4M3, 8, 8, 2},
                                                  {WS_I8, 4, 8, 2},
                                                  {WS_I8, 2, 16, 1},
                                                  {WS_E2M1, 8, 8, 4}}) {
    const Blocks blocks{type, type, rows, columns, "gfx950", "%c, %r"};
    const Emitted emitted =
        check(blocks, in_loop("Assign(result: %out, value: %in)"), [&](const Input& input, int i) {
          const int own = i % blocks.count();
          return input(i - own + own % blocks.rows * blocks.columns + own / blocks.rows);
        });
    CHECK(cost(emitted) == each * blocks.count() * bit_size(type) / 32);
    CHECK(starting(emitted.loop(), "s_mov").empty());
  }
}

TEST_CASE("constants, copies and selects that treat a register's elements alike move it whole") {
  for (const ws_type type : narrow_types) {
    const Blocks blocks{type, type};
    const size_t registers = blocks.count() * bit_size(type) / 32;
    const std::string one = fmt::format("{}(1)", type_name(type));
    CHECK(cost(check(blocks, in_loop("Assign(result: %out, value: " + one + ")"),
                     [](const Input&, int) { return 1; })) == registers);
    CHECK(cost(check(blocks, in_loop("Assign(result: %out, value: %in)"), same)) <= registers);
    const Emitted selecting =
        check(blocks, in_loop("Assign(result: %out, value: select(%lane < %n, %in, " + one + "))"),
              [](const Input& input, int i) { return i / 16 < 37 ? input(i) : 1; });
    CHECK(starting(selecting.loop(), "v_cndmask").size() == registers);
    CHECK(starting(selecting.loop(), "v_perm").empty());
  }
}

TEST_CASE("a value may mention the lane, the wave, counters, and the result's open dims") {
  for (const ws_type type : narrow_types)
    check({type, type},
          in_loop(fmt::format("Assign(result: %out, value: select(%lane / 16 * 8 + %c + %r * 3 + "
                              "%step * 7 + %wave < %n, %in, {}(0.5)))",
                              type_name(type))),
          [](const Input& input, int i) {
            return i / 256 * 8 + i % 8 + i / 8 % 2 * 3 + 7 < 37 ? input(i) : 0.5;
          });
}

TEST_CASE("Assigns may fill a register a few elements at a time, in any order") {
  for (const ws_type type : narrow_types)
    check({type, type, 8, 2},
          "Assign(result: %out, value: %in, at: {%c: 1})\n" +
              in_loop(repeat(8, "Assign(result: %out, value: %in, at: {{%c: 0, %r: {0}}})")),
          same);
}

TEST_CASE("whole tiles convert between any two types") {
  const std::array types{WS_F32,  WS_F16,  WS_BF16,     WS_I8,       WS_U8,   WS_I4,  WS_U4,
                         WS_E4M3, WS_E5M2, WS_E4M3FNUZ, WS_E5M2FNUZ, WS_E2M1, WS_E8M0};
  for (const char* target : {"gfx90a", "gfx942", "gfx950"}) {
    for (const ws_type from : types)
      for (const ws_type to : types)
        if (to != from)
          check({from, to, 2, 8, target},
                fmt::format("Assign(result: %out, value: {}(%in))", type_name(to)), same);
  }
}

TEST_CASE("a pair of elements converts in few instructions") {
  for (const auto& [target, from, to, each] : {std::tuple("gfx90a", WS_I8, WS_F16, 2.5),
                                               {"gfx90a", WS_I8, WS_BF16, 3},
                                               {"gfx942", WS_E4M3FNUZ, WS_F16, 2},
                                               {"gfx942", WS_E5M2FNUZ, WS_BF16, 2},
                                               {"gfx950", WS_E4M3, WS_BF16, 1},
                                               {"gfx950", WS_E2M1, WS_F16, 1},
                                               {"gfx950", WS_F32, WS_F16, 1},
                                               {"gfx950", WS_F32, WS_BF16, 1},
                                               {"gfx942", WS_F16, WS_F32, 2},
                                               {"gfx942", WS_F32, WS_F16, 3},
                                               {"gfx90a", WS_F32, WS_BF16, 7},
                                               {"gfx950", WS_F32, WS_E4M3, 7},
                                               {"gfx950", WS_F32, WS_E2M1, 5}}) {
    const std::string work = fmt::format("Assign(result: %out, value: {}(%in))", type_name(to));
    CAPTURE(work);
    CHECK(cost(check({from, to, 2, 8, target}, in_loop(work), same)) == each * 8);
  }
}

TEST_CASE("a 4-bit element is loaded from either half of a byte, and is 0 where it is masked") {
  const Blocks blocks{WS_E2M1, WS_E2M1, 4, 32};
  for (const char* source : {"LoadTiled(tensor: %x_e2m1, base: %X", "LoadLDSTile(lds: %lds"})
    for (const int lane_step : {2, 3}) {
      std::string work = repeat(4,
                                "StoreLDSTile(tile: %flat_in, lds: %lds, offset: %lane * 64 + "
                                "{0} * 16, width: 32, at: {{%i: {1}}})",
                                32);
      for (int i = 0; i < blocks.count(); ++i)
        work += fmt::format("{0}, tile: %flat_out, offset: (%lane * {1} + {2}) / 2, bit: (%lane * "
                            "{1} + {2}) % 2 * 4, valid: %lane + {3} < %n + 64, at: {{%i: {3}}})\n",
                            source, lane_step, i * 5 / 3, i);
      const Emitted emitted = check(blocks, work, [&](const Input& input, int i) {
        const int lane = i / 128;
        return lane + i % 128 < 37 + 64 ? input(lane * lane_step + i % 128 * 5 / 3) : 0;
      });
      CHECK(emitted.resource("vgpr") <= 128);
    }
}

TEST_CASE("a small tile of narrow loads crosses a loop's end with no packing and no wait") {
  const std::string loads = repeat(16, "LoadTiled(tile: %flat_out, tensor: %x_e8m0, base: %X, "
                                       "offset: %lane * 16, immediate: {0}, at: {{%i: {0}}})");
  Kernel kernel = Blocks{WS_E8M0, WS_E8M0}.kernel("");
  const std::string stores = repeat(16, "StoreTiled(tile: %flat_out, tensor: %y_e8m0, base: %Y, "
                                        "offset: %lane * 16, immediate: {0}, at: {{%i: {0}}})");
  kernel.body = loads + in_loop(stores + loads) + "\n" + stores;
  Emitted emitted(kernel);
  CHECK(cost(emitted) == 0);
  const auto input = counting<uint8_t>(1024);
  CHECK(emitted.run<uint8_t>(input, 1024) == input);
}

TEST_CASE("a pair is rounded to bf16 in seven instructions, and any NaN stays one") {
  for (const char* target : {"gfx90a", "gfx942"}) {
    const Blocks blocks{WS_F32, WS_BF16, 2, 8, target};
    Emitted emitted = check(blocks, in_loop("Assign(result: %out, value: bf16(%in))"), same);
    CHECK(cost(emitted) == 7 * 8);
    std::vector<uint32_t> nans{0x7fffffff, 0xffffffff, 0x7f800001, 0xff800001, 0x7fbfffff};
    nans.resize(64 * 16, 0x7fc00000);
    for (const uint16_t bits : emitted.run<uint16_t>(nans, nans.size()))
      CHECK((bits & 0x7fff) > 0x7f80);
  }
}

TEST_CASE("f32 arithmetic on neighbours is packed, and signs cost nothing") {
  const Blocks blocks{WS_F32, WS_F32, 2, 8, "gfx942"};
  const Emitted emitted =
      check(blocks, in_loop("Assign(result: %out, value: fma(-%in, 3, %in * %in - 0.1))"),
            [](const Input& input, int i) {
              const auto x = static_cast<float>(input(i));
              return std::fma(-x, 3.0F, static_cast<float>(round_to(WS_F32, input(i) * x)) - 0.1F);
            });
  CHECK(starting(emitted.loop(), "v_pk_").size() == 3 * 8);
  CHECK(cost(emitted) <= 3 * 8 + 2);
  // Neighbours in the result are none in the source.
  const Emitted turned =
      check({WS_F32, WS_F32, 2, 8, "gfx942", "%c, %r"},
            in_loop("Assign(result: %out, value: -abs(%in) * 2)"), [](const Input& input, int i) {
              return -2 * std::abs(input(i - i % 16 + i % 2 * 8 + i % 16 / 2));
            });
  CHECK(cost(turned) == 16);
}
