// Seeing what passes do: remarks, differences and drawings.
#include "support.hpp"

namespace {

size_t count(std::string_view text, std::string_view part) {
  size_t found = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; at += part.size())
    ++found;
  return found;
}

class Views : public Workplace {
public:
  Views() { write("gemm.toml", read_file(config_path("kernels/gemm_f16.toml"))); }

  /// The standard error of an `opt` that must succeed.
  std::string says(const std::string& arguments) const {
    const Outcome outcome = run("opt " + arguments);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    return outcome.err;
  }

  /// Leaves a drawing in g.dot, and returns it as the SVG that dot makes without a warning.
  std::string draw(const std::string& arguments) const {
    says(arguments + " -o g.dot");
    const Outcome outcome = run_shell("dot -Tsvg " + quote(path("g.dot")));
    REQUIRE(outcome.status == 0);
    CHECK(outcome.err == "");
    return outcome.out;
  }

  /// The visible arrows of g.dot as Graphviz reads them, each end by the bold part of its label.
  std::string arrows() const {
    return run_shell(R"(gvpr 'E[style != "invis"] { print(tail.label, "@", head.label) }' )" +
                     quote(path("g.dot")) +
                     R"( | sed -E 's|<b>([^<]*)</b>[^@]*|\1|g; s|@| > |' | LC_ALL=C sort)")
        .out;
  }
};

} // namespace

TEST_CASE_FIXTURE(Views, "Every optional pass remarks, whether or not it applies") {
  for (const char* kernel : {"gemm.toml", "scale.toml"}) {
    const std::string remarks = "\n" + says(fmt::format("{} --remarks", kernel));
    for (const char* pass : {"ChooseTiling",
                             "ConstantPropagation",
                             "SplitK",
                             "ConnectWorkgroups",
                             "RemapWorkgroups",
                             "AddTailLoop",
                             "VersionAccesses",
                             "AddLDS",
                             "SwizzleLDS",
                             "AddPrefetch",
                             "AddDirect2LDS",
                             "Simplify",
                             "FoldGrid",
                             "VectorizeAccesses",
                             "FastDivision",
                             "LaunchTimeSubExpressions",
                             "HoistLoopInvariant",
                             "CleanArguments",
                             "AddPingPong",
                             "DeferMultiplies",
                             "RemoveImplicitScheduling",
                             "ScheduleMultiplyAndLDS"})
      CHECK_CONTAINS(remarks, fmt::format("\n{}: ", pass));
  }
}

TEST_CASE_FIXTURE(Views, "Remarks give the reason that holds") {
  for (const auto& [flags, remark] : std::vector<std::pair<const char*, const char*>>{
           {"", "tiles of 256 x 256 x 64 along m, n and k, on 2 x 4 waves"},
           {"", "if alpha == 0, the kernel skips loading A, loading B, the sum\n"},
           {"", "if beta == 0, the kernel skips loading C\n"},
           {"", "not split: that takes SplitK.splits, or every size in --for-size"},
           {"--set ChooseTiling.large=false", "not used: ChooseTiling.large is false"},
           {"--for-size m=128,n=128,k=128", "a second kernel would cost more than it saves"},
           {"--for-size m=128,n=128,k=65536", " workgroups share each sum of the last round"},
           {"", "not double-buffered: that would take 131072 bytes, and there are 65536"},
           {"", "stride(D, m) <= 3932160 and (n % 8 == 0 or the tile is clear of the edge)\n"},
           {"--target gfx950", "2 copies of %A_lds"},
           {"--skip ConnectWorkgroups", "the tiles keep their order: the grid is not"}})
    CHECK_CONTAINS(says(fmt::format("gemm.toml --remarks --until AddPrefetch {}", flags)), remark);
}

TEST_CASE_FIXTURE(Views, "A difference holds the changed line, its context and nothing else") {
  edit("gemm.graph", "coordinates {", "properties: []\ncoordinates {");
  CHECK(says("gemm.graph --pass WrongSign --pass Probe --dump-after all --diff") ==
        R"(--- before WrongSign
+++ after WrongSign
@@ Kernel(waves: 1, grid: [1]) @@
     LoadTiled(tile: %c, tensor: %C, index: [%m, %n])
     Assign(result: %sum, value: f32(0.0))
     TensorContraction(accumulator: %sum, a: %a, b: %b)
-    Assign(result: %d, value: f16(scale(alpha, %sum) + scale(beta, f32(%c))))
+    Assign(result: %d, value: f16(-(scale(alpha, %sum) + scale(beta, f32(%c)))))
     StoreTiled(tile: %d, tensor: %D, index: [%m, %n])
   }
 }

# unchanged after Probe

)");
  CHECK(says("gemm.graph --pass WrongSign --pass Probe --dump-after Probe --diff") ==
        "# unchanged after Probe\n\n");
  CHECK_CONTAINS(failure("opt gemm.graph --diff"), "--diff requires --dump-after");
}

TEST_CASE_FIXTURE(Views, "Wrapping a region or dropping a label changes no other line") {
  const std::string wrapped = says("gemm.toml --until FoldGrid --dump-after FoldGrid --diff");
  CHECK_CONTAINS(wrapped, "\n+    Conditional(");
  CHECK_FALSE(contains(wrapped, "Multiply("));
  CHECK_CONTAINS(says("gemm.toml --until SwizzleLDS --dump-after SwizzleLDS --diff"),
                 "@@ else of Conditional(condition: alpha == f32(0.0)) @@");

  // Without the NOP, the first load loses its label, and the later labels must keep their numbers.
  edit("gemm.graph", "LoadTiled(tile: %a",
       "@1 = NOP()\nNOP() after [@1]\nNOP() after [@1]\n@2 = LoadTiled(tile: %a");
  edit("gemm.graph", "LoadTiled(tile: %b, tensor: %B, index: [%n, %k])",
       "@3 = LoadTiled(tile: %b, tensor: %B, index: [%n, %k]) after []");
  edit("gemm.graph", "%C, index: [%m, %n])", "%C, index: [%m, %n]) after [@2, @3]");
  const std::string thinned = says("gemm.graph --pass Simplify --dump-after Simplify --diff");
  CHECK(count(thinned, "\n- ") == 3);
  CHECK(count(thinned, "\n+ ") == 0);
}

TEST_CASE_FIXTURE(Views, "The control drawing has a node for each operation, in their order") {
  edit("gemm.graph", "LoadTiled(tile: %c", "@1 = LoadTiled(tile: %c");
  edit("gemm.graph", "Assign(result: %sum, value: f32(0))",
       "@2 = Assign(result: %sum, value: f32(0)) after []");
  edit("gemm.graph", "b: %b)", "b: %b) after [@1, @2]");
  const std::string svg = draw("gemm.graph --no-passes --draw control");
  CHECK(arrows() == "Assign > StoreTiled\n"
                    "Assign > TensorContraction\n"
                    "Kernel > Assign\n"
                    "Kernel > LoadTiled\n"
                    "LoadTiled > LoadTiled\n"
                    "LoadTiled > LoadTiled\n"
                    "LoadTiled > TensorContraction\n"
                    "TensorContraction > Assign\n");
  CHECK_CONTAINS(svg, "%b ← %B[%n, %k]");
  CHECK(count(svg, R"(class="cluster")") == 1);
}

TEST_CASE_FIXTURE(Views, "Folding shrinks a late drawing, and loses no operation or region") {
  const std::string late = "gemm.toml --set 'ChooseTiling.tile=[128,64,32]'";
  const std::string text = run("opt " + late).out;
  const std::string folded = draw(late + " --draw control");
  CHECK(count(folded, ">ForLoop<") == count(text, " ForLoop(counter"));
  CHECK_CONTAINS(folded, "Conditionals pick one");
  const Outcome multiplies = run_shell(
      "grep -oE '<b>Multiply</b>( ×[0-9]+)?' " + quote(path("g.dot")) +
      R"( | sed 's/[^0-9]//g' | awk '{ sum += $1 == "" ? 1 : $1 } END { printf "%d", sum }')");
  CHECK(multiplies.out == std::to_string(count(text, " Multiply(")));

  const std::string whole = run("opt " + late + " --draw control --no-fold").out;
  CHECK(count(whole, "<b>Multiply</b>") == count(text, " Multiply("));
  CHECK(count(whole, "subgraph cluster") == count(text, ") {\n") + count(text, "] {\n"));
  CHECK(2 * count(read("g.dot"), " -> ") < count(whole, " -> "));
}

TEST_CASE_FIXTURE(Views, "The coordinate drawing shows edges, indexing and the way of the data") {
  draw("scale.toml --until LowerTile --draw coordinates");
  CHECK(arrows() == "%X > %X_tile\n%X_tile > %Z_tile\n%Z_tile > %Z\n"
                    "%i > %X\n%i > %Z\n%i_block > %i\n%i_inner > %i\n"
                    "%j > %X\n%j > %Z\n%j_block > %j\n%j_inner > %j\n");

  CHECK_CONTAINS(draw("gemm.toml --draw coordinates"), ">%A_lds<");
  CHECK_CONTAINS(arrows(), "%A > %A_stage\n");
  CHECK_CONTAINS(arrows(), "%A_stage > %A_lds\n");
  CHECK_FALSE(contains(read("g.dot"), "Duplicate("));
  CHECK_CONTAINS(run("opt gemm.toml --draw coordinates --no-fold").out, "Duplicate(");
  CHECK_CONTAINS(failure("opt gemm.toml --draw both"), "not in {control,coordinates}");
}

TEST_CASE_FIXTURE(Views, "Text in a drawing stays text, and is cut between characters") {
  std::string accents;
  for (int i = 0; i < 80; ++i)
    accents += "é";
  edit("gemm.graph", "LoadTiled(tile: %a",
       R"dot(NOP(note: "</b>&lt; \\N ]> }"))dot"
       "\nNOP(long: \"" +
           accents + "\")\nLoadTiled(tile: %a");
  const std::string svg = draw("gemm.graph --no-passes --draw control");
  CHECK_CONTAINS(svg, R"(note: &quot;&lt;/b&gt;&amp;lt; \\N ]&gt; }&quot;)");
  CHECK_CONTAINS(svg, "éé…<");
}
