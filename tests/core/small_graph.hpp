// A kernel over a stock of coordinates, for tests that write only its body.
#pragma once

#include <wavesmith/testing.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace wavesmith::testing {

/// `declarations` goes on line 4 and `body` starts on line 6.
inline std::string small_text(std::string_view body, std::string_view declarations = "") {
  constexpr std::string_view stock =
      R"(n = Parameter(type: "i64", min: 0, max: 1000, multiple_of: 8) )"
      R"(alpha = Parameter(type: "f32") X = Parameter(type: "i64") )"
      R"(%X = Tensor(type: "f32", base: X, sizes: [n], strides: [1]) )"
      R"(%group = Workgroup(size: 8) %wave = Wavefront(size: 2) %lane = Lane(size: 64) )"
      R"(%i = ForLoop(size: n) %j = ForLoop(size: 4) %e = Unroll(size: 4) )"
      R"(%row = Dimension(size: 16) %lds = LDS(type: "f32", size: 256, slots: 2) )"
      R"(%s = WaveTile(type: "f32", dims: [%e]) %t = WaveTile(type: "f32", dims: [%e]) )"
      R"(%macro = MacroTile(type: "f32", axes: [%row]) )"
      R"(%u = Variable(type: "i64", time: "workgroup") %v = Variable(type: "i64", time: "lane"))";
  return fmt::format("wavesmith graph 1\ncoordinates {{\n{}\n{}\n"
                     "}} control {{ Kernel(waves: 2, grid: [8]) {{\n{}\n}} }}\n",
                     stock, declarations, body);
}

/// Operations go by their `id` attribute.
class SmallGraph : public TestGraph {
public:
  explicit SmallGraph(std::string_view body = "", std::string_view declarations = "")
      : TestGraph(small_text(body, declarations)) {}

  Op kernel() const { return graph().ops("Kernel").at(0); }
  Coord coord(const std::string& name) const { return graph().find(name); }
  Expr expr(const std::string& source) const { return graph().parse(source); }
  Op op(std::string_view id) const {
    for (const Op candidate : graph().ops())
      if (id_of(candidate) == id)
        return candidate;
    fail("no operation has the id {}", id);
  }

  static std::string id_of(Op op) {
    return std::string(op.get("id") ? op.get("id").string() : op.kind());
  }
};

/// Such as "a b c".
inline std::string ids(const std::vector<Op>& ops) {
  std::vector<std::string> names(ops.size());
  std::ranges::transform(ops, names.begin(), SmallGraph::id_of);
  return fmt::format("{}", fmt::join(names, " "));
}

} // namespace wavesmith::testing
