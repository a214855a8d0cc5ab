// What the suites of the frontend and the passes share: small kernels, and ways to look at them.
#pragma once

#include <wavesmith/find.hpp>
#include <wavesmith/testing.hpp>

namespace wavesmith::testing {

/// `types` is the inside of a TOML table.
inline TestGraph from_formula(const std::string& compute, const std::string& types,
                              const std::string& target = "") {
  return TestGraph("name = 'test'\ncompute = '''" + compute + "'''\ntypes = {" + types + "}\n",
                   target);
}

inline TestGraph elementwise() { return from_formula("Y[m,n] = 2 * X[m,n]", "X='f16', Y='f32'"); }

inline TestGraph gemm(const std::string& kernel = "gemm_f16", const std::string& target = "") {
  return TestGraph(read_file(config_path("kernels/" + kernel + ".toml")), target);
}

/// The graph as `--for-size` leaves it.
inline TestGraph expecting(const Fields& sizes, TestGraph test) {
  test.graph().root().set("for_size", sizes);
  return test;
}

/// The default pipeline's graph after `pass`.
inline TestGraph after(const std::string& pass, TestGraph test,
                       const std::string& tile = "[32, 32, 16]") {
  test.apply_until(pass, {"ChooseTiling.tile=" + tile});
  return test;
}

/// A kernel for sm_90 after `pass`. By default its tile is small, and has two groups of waves.
inline TestGraph for_groups(const std::string& pass,
                            const std::string& kernel = "gemm_bf16_aligned",
                            std::vector<std::string> settings = {}) {
  TestGraph test = gemm(kernel, "sm_90");
  settings.insert(settings.begin(), "ChooseTiling.tile=[128,64,64]");
  test.apply_until(pass, settings);
  return test;
}

/// Sizes that end inside a tile along every axis of a GEMM.
inline constexpr const char* ragged = "--size m=37,n=45,k=53";

/// A kernel of two waves, whose `body` should copy X to Y. In each `%step`, a lane has the element
/// `%i` and the position `%thread`; `%j` and `%mirror` are those of a lane in the other wave.
inline TestGraph copy_kernel(const std::string& body, const std::string& coordinates = "",
                             const std::string& properties = R"("distributed")") {
  return TestGraph(R"(wavesmith graph 1
    name: "copy"
    compute: "Y[n] = X[n]"
    types: {X: "f32", Y: "f32"}
    properties: [)" +
                   properties + R"(]
    coordinates {
      n = Parameter(type: "i64", min: 0, max: 2147483647)
      X = Parameter(type: "i64")
      Y = Parameter(type: "i64")
      %X = Tensor(type: "f32", base: X, sizes: [n], strides: [1])
      %Y = Tensor(type: "f32", base: Y, sizes: [n], strides: [1])
      %wave = Wavefront(size: 2)
      %lane = Lane(size: 64)
      %step = ForLoop(size: ceil_div(n, 128))
      %thread = Dimension(size: 128)
      %mirror = Dimension(size: 128)
      %i = Dimension(size: n)
      %j = Dimension(size: n)
      %x = WaveTile(type: "f32", dims: [])
      %y = WaveTile(type: "f32", dims: [])
      %lds = LDS(type: "f32", size: 128)
      %thread <- Tile(%wave, %lane)
      %mirror <- Map(127 - %thread)
      %i <- Tile(%step, %thread)
      %j <- Tile(%step, %mirror)
    )" + coordinates +
                   "\n}\ncontrol {\nKernel(waves: 2, grid: [1]) {\n" + body + "\n}\n}\n");
}

// Lines for the body of a copy_kernel.
inline const std::string load_x = "LoadTiled(tile: %x, tensor: %X, index: [%i])\n";
inline const std::string store_x = "StoreTiled(tile: %x, tensor: %Y, index: [%i])\n";
inline const std::string write_lds = "StoreLDSTile(tile: %x, lds: %lds, position: %thread)\n";
inline const std::string read_lds = "LoadLDSTile(tile: %y, lds: %lds, position: %mirror)\n";
inline const std::string store_y = "StoreTiled(tile: %y, tensor: %Y, index: [%j])\n";
inline const std::string through_lds = load_x + write_lds + read_lds + store_y;

/// A line with one more attribute.
inline std::string with(const std::string& line, const std::string& attribute) {
  return replaced(line, ")\n", ", " + attribute + ")\n");
}

inline std::string each_step(const std::string& body, const std::string& attribute = "") {
  const std::string loop = "ForLoop(counter: %step, begin: 0, end: ceil_div(n, 128)";
  return loop + (attribute.empty() ? "" : ", " + attribute) + ") {\n" + body + "}\n";
}

inline std::string when(const std::string& condition, const std::string& body) {
  return "Conditional(condition: " + condition + ") {\n" + body + "}\n";
}

/// The kinds of the operations inside `owner`, as in "Assign ForLoop{LoadTiled StoreTiled}".
inline std::string outline(Op owner) {
  std::string text;
  for (const Region& region : regions_of(owner)) {
    text += region.branch() == WS_ELSE ? " else" : "";
    for (const Op op : region.ops()) {
      text += (text.empty() ? "" : " ") + std::string(op.kind());
      text += op.descendants().empty() ? "" : "{" + outline(op) + "}";
    }
  }
  return text;
}

inline Op first(const TestGraph& test, const char* kind) { return test.graph().ops(kind).at(0); }
inline std::string outline(const TestGraph& test) { return outline(first(test, "Kernel")); }
inline size_t count(const TestGraph& test, const char* kind) {
  return test.graph().ops(kind).size();
}

/// The global accesses to one tensor inside `owner`.
inline std::vector<Op> accesses_to(Op owner, const std::string& tensor) {
  std::vector<Op> ops = owner.descendants();
  std::erase_if(ops, [&](Op op) {
    return !is_global_access(op) || op.connection("tensor").name() != tensor;
  });
  return ops;
}

/// A copy_kernel that AssignIndexExpressions has lowered.
inline TestGraph addressed_copy(const std::string& body, const std::string& coordinates = "") {
  TestGraph test = copy_kernel(body, coordinates);
  for (const char* pass :
       {"UnrollLoops", "AddLDSBarriers", "AllocateLDS", "UnrollTiles", "AssignIndexExpressions"})
    test.apply(pass);
  return test;
}

/// Whether an attribute of an operation inside `owner` mentions a coordinate of a kind.
inline bool mentions_kind(Op owner, std::string_view kind) {
  bool found = false;
  for (const Op op : owner.descendants())
    visit_exprs(op.attributes(),
                [&](Expr expr) { found = found || !of_kind(references(expr), kind).empty(); });
  return found;
}

inline std::string refusal(TestGraph test, const std::string& pass,
                           const std::string& options = "") {
  return error_of([&] { test.apply(pass, options); });
}

} // namespace wavesmith::testing
