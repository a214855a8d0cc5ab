// Multiply, in every form that the targets describe.
#include "case.hpp"

#include <wavesmith/target.hpp>

using namespace wavesmith;

namespace {

constexpr std::string_view narrow_target = R"(
name = "narrow"
wave_size = 32
max_waves = 8
registers = { vector = 256, accumulator = 0, scalar = 100, per_simd = 1024, simds = 2 }
lds = { bytes = 65536, banks = 32, max_access_bytes = 16, max_immediate = 65535 }
global = { max_access_bytes = 16, max_immediate = 4095, unaligned_access = false }

[[matrix]]
shape = [16, 8, 8]
cycles = 8
a = { row = "lane / 4 + element / 2 * 8", column = "lane % 4 * 2 + element % 2" }
b = { row = "(lane % 4 * 2 + element) ^ lane / 4", column = "lane / 4" }
d = { row = "lane % 16", column = "element * 2 + lane / 16" }
forms = [{ name = "mma", a = "f16", b = "f16", d = "f32" }]
)";

/// Y = A * B by two instructions along k, with the tiles laid out as the target says. If the
/// instruction takes scales, they are loaded into %a_scale and %b_scale, but not connected.
class Product {
public:
  Product(const std::string& target, Graph graph, const MatrixInstruction& instruction)
      : graph_(graph), it_(instruction), depth_(2 * it_.k),
        block_(it_.scales ? it_.scales->block : depth_),
        a_(tabulate(it_.m * depth_, [](int i) { return i * 7 % 9 - 4; })),
        b_(tabulate(depth_ * it_.n, [](int i) { return i * 5 % 7 - 3; })),
        a_scale_(tabulate(it_.m * depth_ / block_, [](int i) { return 0.5 * (1 << i % 3); })),
        b_scale_(tabulate(depth_ / block_ * it_.n, [](int i) { return 0.25 * (1 << i % 5); })) {
    test_ = {.coordinates = "%half = Unroll(size: 2)\n",
             .target = target,
             .wave_size = static_cast<int>(Target(graph).wave_size())};
    load("a", it_.a, {it_.m, depth_}, a_, 1);
    load("b", it_.b, {depth_, it_.n}, b_, 0);
    if (const std::optional<BlockScales>& scales = it_.scales) {
      load("a_scale", scales->a, {it_.m, depth_ / block_}, a_scale_, 1);
      load("b_scale", scales->b, {depth_ / block_, it_.n}, b_scale_, 0);
    }
    test_.tensors.push_back({"Y", {it_.m, it_.n}, {}, it_.d.type()});
    const std::array<std::string, 2> index = declare("d", it_.d, "");
    test_.control += fmt::format(R"(
        Assign(result: %d, value: {}(0))
        Multiply(accumulator: %d, a: %a, b: %b, instruction: "{}")
        StoreTiled(tile: %d, tensor: %Y, index: [{}, {}]))",
                                 type_name(it_.d.type()), it_.name, index[0], index[1]);
  }

  const Case& test() const { return test_; }

  Numbers expected(int64_t first = 0, bool scales_a = false, bool scales_b = false) const {
    return tabulate(it_.m * it_.n, [&](int i) {
      const int64_t m = i / it_.n;
      const int64_t n = i % it_.n;
      double sum = 0;
      for (int64_t k = first; k < depth_; ++k)
        sum += a_[m * depth_ + k] * (scales_a ? a_scale_[(m * depth_ + k) / block_] : 1) *
               b_[k * it_.n + n] * (scales_b ? b_scale_[k / block_ * it_.n + n] : 1);
      return sum;
    });
  }

private:
  /// Returns the row and the column that the tile holds.
  std::array<std::string, 2> declare(const std::string& tile, const OperandLayout& layout,
                                     const char* outer_dims) {
    test_.coordinates += fmt::format(
        "%{0}_e = Unroll(size: {1})\n%{0} = WaveTile(type: \"{2}\", dims: [{3}%{0}_e])\n", tile,
        layout.elements(), type_name(layout.type()), outer_dims);
    const auto root = [&](const std::string& name) {
      const Coord known = graph_.find("%" + name);
      return known ? known : graph_.add_dimension(name, 64);
    };
    const auto [row, column] = layout.position(root("lane"), root(tile + "_e"));
    return {row.text(), column.text()};
  }

  void load(const std::string& tile, const OperandLayout& layout, const std::vector<int64_t>& sizes,
            const Numbers& values, size_t summed_axis) {
    test_.tensors.push_back({"all_" + tile, sizes, values, layout.type()});
    std::array<std::string, 2> index = declare(tile, layout, "%half, ");
    index[summed_axis] =
        fmt::format("%half * {} + ({})", sizes[summed_axis] / 2, index[summed_axis]);
    test_.control += fmt::format("LoadTiled(tile: %{0}, tensor: %all_{0}, index: [{1}, {2}])\n",
                                 tile, index[0], index[1]);
  }

  Graph graph_;
  MatrixInstruction it_;
  int64_t depth_;
  int64_t block_;
  Numbers a_;
  Numbers b_;
  Numbers a_scale_;
  Numbers b_scale_;
  Case test_;
};

void for_each_form(const std::string& target,
                   const std::function<void(const MatrixInstruction&, const Product&)>& check) {
  const testing::TestGraph empty("", target);
  for (const MatrixInstruction& it : Target(empty.graph()).matrix_instructions()) {
    INFO(it.name, " on ", type_name(it.a.type()), " and ", type_name(it.b.type()));
    check(it, Product(target, empty.graph(), it));
  }
}

} // namespace

TEST_CASE("Multiply follows the target's layouts, for each pair of types") {
  const testing::TemporaryFolder folder;
  for (const std::string& target :
       Strings{"gfx90a", "gfx942", "gfx950", folder.write("narrow.toml", narrow_target)})
    for_each_form(target, [](const MatrixInstruction& it, const Product& product) {
      const Case& test = product.test();
      CHECK(test.output() == product.expected());
      CHECK(test.with("instruction:", "at: {%half: 1}, instruction:").output() ==
            product.expected(it.k));
      check_finding(test.with("%all_b,", "%all_b, at: {%half: 1},"), "uninitialised at StoreTiled",
                    "never written");
    });
}

TEST_CASE("Multiply takes either scale, or both") {
  int forms = 0;
  for_each_form("gfx950", [&](const MatrixInstruction& it, const Product& product) {
    if (!it.scales)
      return;
    ++forms;
    const Case only_b = product.test().with("instruction:", "b_scale: %b_scale, instruction:");
    const Case both = only_b.with("b_scale:", "a_scale: %a_scale, b_scale:");
    CHECK(only_b.output() == product.expected(0, false, true));
    CHECK(both.output() == product.expected(0, true, true));
    check_finding(both.with("%all_a_scale,", "%all_a_scale, at: {%half: 1},"),
                  "uninitialised at StoreTiled", "never written");
  });
  CHECK(forms > 0);
}

TEST_CASE("Two forms of one instruction in one kernel each keep their own layout") {
  // The first product is overwritten; it is there to be met first.
  for_each_form("gfx950", [](const MatrixInstruction& it, const Product& product) {
    if (it.a.type() != WS_E2M1 || it.b.type() != WS_E4M3)
      return;
    const std::string first = fmt::format(
        "Multiply(accumulator: %d, a: %a, b: %a, instruction: \"{}\")\nAssign(", it.name);
    CHECK(product.test().with("Assign(", first).output() == product.expected());
  });
}
