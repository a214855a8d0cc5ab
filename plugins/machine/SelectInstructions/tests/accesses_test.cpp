// Loads and stores: widths, masks, packing, and the waits between them.
#include "harness.hpp"

using namespace harness;

namespace {

using Lines = std::vector<std::string>;

/// Copies 48 bytes for each lane: in by `load` bytes at a time, through LDS, and out by `store`.
Kernel copying(int load, int store, std::string_view mode) {
  const auto each = [&](int width, std::string_view head) {
    return repeat(
        48 / width,
        fmt::format("{}, immediate: {{1}}, width: {}, at: {{{{%e: {{1}}}}}})", head, width), width);
  };
  const std::string offset = fmt::format("offset: %lane * 48{}", mode);
  return {R"(%e = Dimension(size: 48)
             %in = WaveTile(type: "i8", dims: [%e])
             %out = WaveTile(type: "i8", dims: [%e])
             %lds = LDS(type: "i8", size: 3072, address: 16))",
          each(load, "LoadTiled(tile: %in, tensor: %x_i8, base: %X, " + offset) +
              each(store, "StoreLDSTile(tile: %in, lds: %lds, offset: 16 + %lane * 48") +
              each(load, "LoadLDSTile(tile: %out, lds: %lds, offset: 16 + %lane * 48") +
              each(store, "StoreTiled(tile: %out, tensor: %y_i8, base: %Y, " + offset)};
}

const std::string pair_of_tiles = R"(%step = ForLoop(size: n)
                                     %a = WaveTile(type: "i32", dims: [])
                                     %b = WaveTile(type: "i32", dims: [])
                                     %sum = WaveTile(type: "i32", dims: [])
                                     %mine = Variable(type: "i64", time: "lane", min: 0, max: 252)
                                     %lds = LDS(type: "i32", size: 128, slots: 2, address: 0)
                                    )";
const std::string start = "Assign(result: %mine, value: %lane * 4)\n"
                          "Assign(result: %sum, value: i32(0))\n";
const std::string finish = "\nStoreTiled(tile: %sum, tensor: %y_i32, base: %Y, offset: %mine)";

} // namespace

TEST_CASE("every width moves the right bytes, in each way of addressing") {
  const auto input = counting<uint8_t>(3072, 7);
  // The last form has an offset that may not fit 32 bits.
  for (const char* mode : {"", ", limit: 3072", " + %n * %lane * 1024 + %n * 8"})
    for (const auto& [load, store] :
         {std::pair(1, 16), {2, 12}, {4, 8}, {8, 4}, {12, 2}, {16, 1}}) {
      INFO(load, " then ", store, std::string(mode));
      CHECK(Emitted(copying(load, store, mode)).run<uint8_t>(input, 3072) == input);
    }
}

TEST_CASE("masked lanes load zero and store nothing") {
  for (const auto& [load, store] :
       {std::pair("valid: %lane < %n", "valid: %lane < 5"), {"limit: 12", "limit: 20"}}) {
    Emitted emitted(Kernel{pair_of_tiles, fmt::format(R"(
        Assign(result: %a, value: i32(9))
        LoadTiled(tile: %a, tensor: %x_i32, base: %X, offset: %lane * 4, {})
        Assign(result: %a, value: %a + 100)
        StoreTiled(tile: %a, tensor: %y_i32, base: %Y, offset: %lane * 4, {}))",
                                                      load, store)});
    CHECK(emitted.run<int32_t>({1, 2, 3}, 6, {{{"n", 3}}}) ==
          std::vector{101, 102, 103, 100, 100, 0});
  }
}

TEST_CASE("an immediate that the instruction cannot hold, or that could wrap, joins the base") {
  for (const char* address :
       {"base: %X, offset: %lane * 4, immediate: 8192",
        "base: %X, offset: %lane * 4, immediate: 8192, limit: 9000",
        "base: %X + 8184, offset: select(%lane < 64 - %n, %lane * 4, 4294967292), immediate: 8, "
        "limit: 512"}) {
    Emitted emitted(
        Kernel{pair_of_tiles, fmt::format("{}LoadTiled(tile: %sum, tensor: %x_i32, {}){}", start,
                                          address, finish)});
    const auto output = emitted.run<int32_t>(counting<int32_t>(2112, 0), 64, {{{"n", 1}}});
    CHECK(output[1] == 2049);
    CHECK(output[63] == (contains(address, "select") ? 0 : 2111));
  }
}

TEST_CASE("narrow loads are all issued before any is waited for") {
  const Lines lines = Emitted(copying(2, 16, "")).instructions();
  const auto is_wait = [](const std::string& line) { return contains(line, "vmcnt"); };
  const Lines before(lines.begin(), std::ranges::find_if(lines, is_wait));
  CHECK(starting(before, "global_load_ushort").size() == 24);
}

TEST_CASE("the halves of one register may be written in different blocks") {
  Emitted emitted(Kernel{R"(%e = Dimension(size: 2)
                      %t = WaveTile(type: "f16", dims: [%e]))",
                         R"(LoadTiled(tile: %t, tensor: %x_f16, base: %X, offset: 0, at: {%e: 1})
                      Conditional(condition: %n == 0) {
                        Assign(result: %t, value: f16(1), at: {%e: 0})
                      } else {
                        Assign(result: %t, value: f16(2), at: {%e: 0})
                      }
                      StoreTiled(tile: %t, tensor: %y_f16, base: %Y, offset: 0, valid: %lane == 0,
                                 width: 2, at: {%e: 0}))"});
  CHECK(emitted.run<uint16_t>({0x1234}, 2) == std::vector<uint16_t>{0x3c00, 0x1234});
  CHECK(emitted.run<uint16_t>({0x1234}, 2, {{{"n", 1}}}) == std::vector<uint16_t>{0x4000, 0x1234});
}

TEST_CASE("a load issued a step ahead is waited for in the next step, and alone") {
  const auto load = [](std::string_view tile, std::string_view step, int immediate) {
    return fmt::format("LoadTiled(tile: %{}, tensor: %x_i32, base: %X + {} * 512, offset: %mine, "
                       "immediate: {}, limit: 512)\n",
                       tile, step, immediate);
  };
  Emitted emitted(
      Kernel{pair_of_tiles, start + load("a", "0", 0) + load("b", "0", 256) +
                                "ForLoop(counter: %step, begin: 1, end: min(%n, 1000)) {\n"
                                "Assign(result: %sum, value: %sum + %a)\n" +
                                load("a", "within(%step, 0, 999)", 0) +
                                "Assign(result: %sum, value: %sum + %b)\n" +
                                load("b", "within(%step, 0, 999)", 256) + "}" + finish});
  const Lines loop = emitted.loop();
  CHECK(starting(loop, "s_waitcnt") == Lines{"s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(1)"});
  // Three scalar instructions move the descriptor, and three count the steps.
  CHECK(starting(loop, "v_").size() == 2);
  CHECK(starting(loop, "s_").size() == 2 + 3 + 3);
  CHECK(emitted.run<int32_t>(counting<int32_t>(384, 0), 64, {{{"n", 3}}})[0] == 64 + 128 + 192);
}

TEST_CASE("where paths meet, the count holds for both") {
  Emitted emitted(Kernel{pair_of_tiles, start + R"(
      LoadTiled(tile: %a, tensor: %x_i32, base: %X, offset: %mine)
      LoadTiled(tile: %b, tensor: %x_i32, base: %X, offset: %mine)
      Conditional(condition: %n > 0) {
        StoreTiled(tile: %sum, tensor: %y_i32, base: %Y, offset: %mine)
      }
      Assign(result: %sum, value: %a + 1)
      Assign(result: %sum, value: %sum + %b))" +
                                            finish});
  CHECK(starting(emitted.instructions(), "s_waitcnt vmcnt") ==
        Lines{"s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"});
  CHECK(emitted.run<int32_t>(counting<int32_t>(64), 64, {{{"n", 0}}, {{"n", 1}}})[2] == 7);
}

TEST_CASE("a barrier waits for LDS, and leaves global loads in flight") {
  Emitted emitted(Kernel{pair_of_tiles, start + R"(
      LoadTiled(tile: %b, tensor: %x_i32, base: %X, offset: %mine)
      Assign(result: %a, value: i32(%wave + 5))
      StoreLDSTile(tile: %a, lds: %lds, offset: %wave * 256 + %mine)
      Barrier()
      LoadLDSTile(tile: %a, lds: %lds, offset: (1 - %wave) * 256 + %mine)
      Assign(result: %sum, value: %a + %b)
      StoreTiled(tile: %sum, tensor: %y_i32, base: %Y + %wave * 256, offset: %mine))",
                         2});
  CHECK_CONTAINS(emitted.assembly(), "\ts_waitcnt lgkmcnt(0)\n\ts_barrier\n");
  CHECK(emitted.resource("lds_bytes") == 1024);
  const auto output = emitted.run<int32_t>(counting<int32_t>(64), 128);
  CHECK(output[0] == 7);
  CHECK(output[64] == 6);
}

TEST_CASE("an Await counts the direct loads of its own slot, which land at their destination") {
  Emitted emitted(Kernel{pair_of_tiles, start + R"(
      LoadTileDirect2LDS(tile: %a, tensor: %x_i32, lds: %lds, slot: 0, base: %X, offset: %mine,
                         immediate: 256, limit: 1024, destination: 0)
      LoadTileDirect2LDS(tile: %a, tensor: %x_i32, lds: %lds, slot: 1, base: %X, offset: %mine,
                         immediate: 512, limit: 1024, destination: 512 + %n % 2 * 256)
      Await(lds: %lds, slot: 0)
      LoadLDSTile(tile: %sum, lds: %lds, slot: 0, offset: %mine)
      Await(lds: %lds)
      LoadTileDirect2LDS(tile: %a, tensor: %x_i32, lds: %lds, slot: 0, base: %X, offset: %mine,
                         limit: 1024, destination: 0)
      LoadLDSTile(tile: %b, lds: %lds, slot: 1, offset: %mine, immediate: 768)
      Assign(result: %sum, value: %sum + %b)
      Await(lds: %lds))" + finish});
  CHECK(starting(emitted.instructions(), "s_waitcnt vmcnt") ==
        Lines{"s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(0)"});
  CHECK(emitted.run<int32_t>(counting<int32_t>(256, 0), 64, {{{"n", 1}}})[3] == 67 + 131);
}
