// The support that plugins' own suites are written with.
#include "support.hpp"

TEST_CASE("TestGraph applies plugins under their contracts, and interprets the result") {
  setenv("WAVESMITH_PLUGIN_PATH", TEST_PLUGINS, 1);
  TestGraph test(read_file(WAVESMITH_TEST_DIR "/graphs/gemm.graph"));
  CHECK_CONTAINS(error_of([&] { test.apply("Needer"); }), "needs the property 'given'");
  CHECK(!test.apply("Giver"));
  CHECK(test.apply("Needer", "act = 'mark'\ncount = 4"));
  CHECK(test.remarks() == std::vector<std::string>{"mark"});
  CHECK(TestGraph(test.text()).graph().root().get("mark").integer() == 4);
  CHECK_RIGHT(test.interpret("--size m=3,n=4,k=5"));
  test.apply("WrongSign");
  CHECK(test.interpret("--size m=3,n=4,k=5").json().integer("/check/real/mismatches") == 12);

  const Workplace place;
  TestGraph scale(place.read("scale.toml"), place.path("mock.toml"));
  CHECK_RIGHT(scale.execute("MockEmitter", "--size i=2,j=3"));
  scale.apply("MockEmitter");
  CHECK(scale.file(".code") == scale.assemble("; right"));
}
