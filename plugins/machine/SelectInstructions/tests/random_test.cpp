// Random nests of loops, branches, accesses and products must do in the emulator what they do in
// the interpreter, with no finding. This is what tries the steps against each other.
#include "harness.hpp"

#include <cstdlib>
#include <random>

using namespace harness;

namespace {

constexpr int most_stores = 64;
constexpr int store_bytes = 128 * 16;

class Author {
public:
  explicit Author(uint32_t seed) : random_(seed) {}

  Kernel kernel() {
    const std::string start = repeat(3, R"(Assign(result: %u{0}, value: (%n + {0}) % 1024)
                                           Assign(result: %v{0}, value: %lane + %wave * {0})
                                           Assign(result: %h{0}, value: f16((%lane + %e) % 3)))") +
                              repeat(2, R"(StoreLDSTile(tile: %h0, lds: %own, slot: {0}, width: 8,
                                offset: (%wave * 64 + %lane) * 16 + {1}, at: {{%part: 0, %k: 0}}))",
                                     2048);
    std::string body = start + "Assign(result: %acc, value: f32(0))\n" + statements(25, 0);
    for (const char* last : {"%h0", "%h1", "%h2", "f16(i32(%acc) % 1024)", "f16(%v0 ^ %v1 ^ %v2)",
                             "f16(%u0 ^ %u1 ^ %u2)"})
      body += fmt::format("Assign(result: %h0, value: {})\n", last) + store("%h0", 8, 0, "");
    return {R"(%part = Dimension(size: 2)
               %k = Dimension(size: 4)
               %e = Dimension(size: 8)
               %e <- Tile(%part, %k)
               %acc = WaveTile(type: "f32", dims: [%part, %k])
               %own = LDS(type: "f16", size: 1024, slots: 2, address: 0)
               %direct = LDS(type: "f16", size: 256, slots: 3, address: 4096))" +
                repeat(3, R"(
               %i{0} = ForLoop(size: 3)
               %u{0} = Variable(type: "i64", time: "workgroup", min: 0, max: 1023)
               %v{0} = Variable(type: "i64", time: "lane", min: 0, max: 1023)
               %h{0} = WaveTile(type: "f16", dims: [%part, %k]))"),
            body, 2};
  }

private:
  int below(int count) { return static_cast<int>(random_() % count); }
  std::string pick(const std::vector<std::string>& choices) {
    return choices[below(static_cast<int>(choices.size()))];
  }
  std::string tile() { return pick({"%h0", "%h1", "%h2"}); }
  static std::string at(int element) {
    return fmt::format("at: {{%part: {}, %k: {}}}", element / 4, element % 4);
  }

  /// Few enough forms that subexpressions repeat.
  std::string index(bool per_lane, int depth = 2) {
    if (depth == 0 || below(4) == 0) {
      if (!counters_.empty() && below(4) == 0)
        return pick(counters_);
      return per_lane ? pick({"%v0", "%v1", "%v2", "%lane", "%u0"})
                      : pick({"%u0", "%u1", "%u2", "7"});
    }
    const std::string left = index(per_lane, depth - 1);
    const std::string sign = pick({"+", "*", "^", "/", "-"});
    return fmt::format("({} {} {})", left, sign, index(per_lane, depth - 1));
  }

  std::string store(const std::string& from, int width, int element, const std::string& mask) {
    return fmt::format("StoreTiled(tile: {}, tensor: %y_f16, base: %Y + {}, width: {}, {}, "
                       "offset: (%wave * 64 + %lane) * 16{})\n",
                       from, stores_++ * store_bytes, width, at(element), mask);
  }

  std::string access() {
    const std::string data = tile();
    const int width = 1 << below(4);
    const int element = below(8 / width) * width;
    const std::string mask = pick({"", ", limit: 512", ", valid: " + index(true) + " % 3 < 2"});
    const int slot = below(2);
    const std::string in_lds = fmt::format(
        "(tile: {}, lds: %own, slot: {}, width: {}, {}, offset: (%wave * 64 + %lane) * 16 + {})\n",
        data, slot, width, at(element), slot * 2048 + element * 2);
    switch (below(5)) {
    case 0: return "StoreLDSTile" + in_lds;
    case 1: return "LoadLDSTile" + in_lds;
    case 2: return stores_ < most_stores - 6 ? store(data, width, element, mask) : "";
    default:
      const std::string base = index(false, 1);
      return fmt::format(
          "LoadTiled(tile: {}, tensor: %x_f16, base: %X + {} % 4 * 32, width: {}, {}, "
          "offset: {} % 64 * 16{})\n",
          data, base, width, at(element), index(true, 1), mask);
    }
  }

  /// Other work goes on while the load is in flight.
  std::string direct_load(int depth) {
    const std::string data = tile();
    const std::string base = index(false, 1);
    return fmt::format(R"(
        LoadTileDirect2LDS(tile: {0}, tensor: %x_f16, lds: %direct, slot: {1}, width: 2, {2},
          base: %X + {3} % 4 * 32, offset: %lane * 4, immediate: 64, limit: 1024, destination: {4})
        {5}
        Await(lds: %direct, slot: {1})
        LoadLDSTile(tile: {0}, lds: %direct, slot: {1}, width: 2, {2}, offset: {4} + %lane * 4)
        )",
                       data, depth, at(2), base,
                       fmt::format("{} + %wave * 256", 4096 + depth * 512),
                       statements(3, depth + 1));
  }

  std::string nested(int depth) {
    const std::string bound = index(false);
    switch (below(4)) {
    case 0: return direct_load(depth);
    case 1: {
      const std::string arm = statements(3, depth + 1);
      return fmt::format("Conditional(condition: {} % 2 == 0) {{\n{}}} else {{\n{}}}\n", bound, arm,
                         statements(below(3), depth + 1));
    }
    default:
      counters_.push_back(fmt::format("%i{}", depth));
      const std::string body = statements(5, depth + 1);
      counters_.pop_back();
      return fmt::format("ForLoop(counter: %i{}, begin: 0, end: {} % 4) {{\n{}}}\n", depth, bound,
                         body);
    }
  }

  /// All values are small whole numbers, so that every sum is exact.
  std::string statement(int depth) {
    const int number = below(3);
    const std::string other = tile();
    const std::string where = pick({"at: {}", "at: {%part: 1}", at(below(8))});
    switch (below(depth < 3 ? 12 : 10)) {
    case 0: return fmt::format("Assign(result: %u{}, value: {} % 1024)\n", number, index(false));
    case 1: return fmt::format("Assign(result: %v{}, value: {} % 1024)\n", number, index(true));
    case 2:
      return fmt::format(
          "Assign(result: %h{}, value: {}, {})\n", number,
          pick({other, "f16(2)", "f16(i32(%acc) % 3)", "f16(" + index(true) + " % 3)"}), where);
    case 3:
      return fmt::format(R"(Multiply(accumulator: %acc, a: %h{}, b: {}, at: {{%part: {}}},
                                     instruction: "v_mfma_f32_16x16x16_f16")
                         )",
                         number, other, below(2));
    case 4: return fmt::format("Assign(result: %acc, value: %acc + f32({}), {})\n", other, where);
    case 10:
    case 11: return nested(depth);
    default: return access();
    }
  }

  std::string statements(int count, int depth) {
    std::string text;
    for (int i = 0; i < count; ++i)
      text += statement(depth);
    return text;
  }

  std::mt19937 random_;
  std::vector<std::string> counters_;
  int stores_ = 0;
};

/// Moves the elements of two small tiles about, in accesses of at most `widest` elements.
class Shuffler {
public:
  Shuffler(uint32_t seed, ws_type type)
      : random_(seed), type_(type_name(type)), bits_(bit_size(type)),
        widest_(std::max(1 << below(4), 8 / bits_)) {}

  Kernel kernel() {
    std::string body = fmt::format(
        "Assign(result: %t0, value: {0}(1))\nAssign(result: %t1, value: {0}(2))\n", type_);
    body += statements(20, 0);
    for (int i = 0; i < 32; i += widest_)
      body += fmt::format(
          "StoreTiled(tensor: %y_{}, base: %Y, offset: %lane * 64 + {}, width: {}, {})\n", type_,
          i * bits_ / 8, widest_, place(i / 16, i % 16));
    return {.coordinates = fmt::format(R"(%i0 = ForLoop(size: 2)
                %i1 = ForLoop(size: 2)
                %r = Dimension(size: 2)
                %c = Dimension(size: 8)
                %t0 = WaveTile(type: "{0}", dims: [%r, %c])
                %t1 = WaveTile(type: "{0}", dims: [%c, %r]))",
                                       type_),
            .body = body,
            .target = "gfx950"};
  }

private:
  int below(int count) { return static_cast<int>(random_() % count); }
  static std::string place(int tile, int position) {
    return fmt::format("tile: %t{}, at: {{%r: {}, %c: {}}}", tile,
                       tile == 0 ? position / 8 : position % 2,
                       tile == 0 ? position % 8 : position / 2);
  }

  std::string load() {
    const int width = std::min(1 << below(4), widest_);
    const std::array halves{", bit: 0", ", bit: 4", ", bit: %lane % 2 * 4"};
    const std::string bit = width * bits_ < 8 ? halves.at(below(3)) : "";
    const int tile = below(2);
    const std::string where = place(tile, below(16 / width) * width);
    const int offset = below(32) * 2;
    return fmt::format("LoadTiled(tensor: %x_{}, base: %X, offset: %lane * 2 + {}{}, width: {}, "
                       "valid: %lane % 5 < {}, {})\n",
                       type_, offset, bit, width, 4 + below(2), where);
  }

  std::string assign() {
    const std::array values{"%t{0}", "{1}(1.5)", "select(%lane < 30, %t0, %t1)",
                            "select(%lane + %c < 30, %t{0}, {1}(0))", "{1}(f32(%t{0}) * -1)"};
    const std::array fixed{"", "%r: 1", "%c: 3", "%r: 0, %c: 5"};
    const int result = below(2);
    const std::string value = fmt::format(fmt::runtime(values.at(below(5))), 1 - result, type_);
    return fmt::format("Assign(result: %t{}, value: {}, at: {{{}}})\n", result, value,
                       fixed.at(below(4)));
  }

  std::string statements(int count, int depth) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      const int kind = below(depth < 2 ? 10 : 8);
      if (kind < 8)
        text += kind < 5 ? load() : assign();
      else if (kind == 8)
        text += fmt::format("ForLoop(counter: %i{}, begin: 0, end: 2) {{\n{}}}\n", depth,
                            statements(4, depth + 1));
      else
        text +=
            fmt::format("Conditional(condition: %n % 2 == 0) {{\n{}}}\n", statements(3, depth + 1));
    }
    return text;
  }

  std::mt19937 random_;
  std::string_view type_;
  int bits_;
  int widest_;
};

int kernel_count() {
  const char* asked = std::getenv("WAVESMITH_RANDOM_KERNELS");
  return asked != nullptr ? std::stoi(asked) : 100;
}

} // namespace

TEST_CASE("random moves of narrow elements agree with the interpreter") {
  // With bit 6 clear, no byte is a part of a NaN.
  std::vector<uint8_t> input(256);
  for (size_t i = 0; i < input.size(); ++i)
    input[i] = static_cast<uint8_t>(i * 77 & 0xbf);

  for (int seed = 0; seed < kernel_count(); ++seed) {
    const Kernel kernel =
        Shuffler(seed, std::array{WS_BF16, WS_E4M3, WS_E2M1}.at(seed % 3)).kernel();
    INFO("seed ", seed, "\n", kernel.body);
    Emitted emitted(kernel);
    const auto output = [&](const char* runner) {
      return emitted.run<uint8_t>(input, 4096, {{{"n", seed / 3}}}, runner);
    };
    REQUIRE((output("emulator") == output("interpreter")));
  }
}

TEST_CASE("random kernels agree with the interpreter") {
  std::vector<uint16_t> input(1024);
  for (size_t i = 0; i < input.size(); ++i)
    input[i] = std::array<uint16_t, 3>{0, 0x3c00, 0x4000}[i * i / 7 % 3];

  for (int seed = 0; seed < kernel_count(); ++seed) {
    Kernel kernel = Author(seed).kernel();
    kernel.target = seed % 4 == 3 ? "gfx950" : "gfx942";
    INFO("seed ", seed, "\n", kernel.body);
    Emitted emitted(kernel);
    const auto output = [&](const char* runner) {
      return emitted.run<uint16_t>(input, most_stores * store_bytes / 2, {{{"n", 5000 + seed}}},
                                   runner);
    };
    REQUIRE((output("emulator") == output("interpreter")));
  }
}
