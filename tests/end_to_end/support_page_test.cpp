// Keeps the table of docs/support.md true: all that it lists works, and it leaves nothing out.
#include "support.hpp"

#include <wavesmith/target.hpp>

#include <fmt/format.h>

#include <set>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

using Words = std::vector<std::string>;
using Row = std::vector<Words>;

/// The rows of the table under a heading. The last columns are those of the targets.
std::vector<Row> table_under(const std::string& heading) {
  const std::string page = read_file(WAVESMITH_TEST_DIR "/../../docs/support.md");
  const size_t start = page.find("\n|", page.find("## " + heading));
  std::vector<Row> rows;
  for (const std::string& line :
       all_matches(page.substr(start, page.find("\n\n", start) - start), "\n(.*)")) {
    Row& row = rows.emplace_back();
    for (const std::string& cell : all_matches(line, R"(\|([^|]+))"))
      row.push_back(all_matches(cell, R"((\w+))"));
  }
  for (size_t i = 0; i < shipped_targets.size(); ++i)
    REQUIRE(rows.at(0).end()[i - shipped_targets.size()] == Words{shipped_targets[i]});
  return {rows.begin() + 2, rows.end()};
}

/// What the table of instructions says of two operand types on one target.
struct Cell {
  std::string a;
  std::string b;
  bool is_scaled;
  std::string instruction; ///< the default, or empty
  Words shapes;            ///< the default's first

  std::string kernel() const {
    if (a == "tf32")
      return "name = 'cell'\ncompute = 'D[m,n] = sum(tf32(A[m,k]) * tf32(B[n,k]))'\n"
             "types = { A = 'f32', B = 'f32', D = 'f32' }\n";
    const char* sum = a == "f64" ? "f64" : (a == "i8" && b == "i8" ? "i32" : "f32");
    return fmt::format("name = 'cell'\ncompute = 'D[m,n] = sum(A[m,k] * B[n,k]{})'\n"
                       "assume.flush_subnormals = true\n"
                       "types = {{ A = '{}', B = '{}', D = '{}'{} }}\n",
                       is_scaled ? " * SA[m,k/32] * SB[n,k/32]" : "", a, b, sum,
                       is_scaled ? ", SA = 'e8m0', SB = 'e8m0'" : "");
  }
};

constexpr const char* shape_pattern = R"((\d+x\d+x\d+))";

std::vector<Cell> cells_of(size_t target) {
  std::vector<Cell> cells;
  for (const Row& row : table_under("Matrix instructions")) {
    const Words& entry = row.at(3 + target);
    const Words shapes = all_matches(fmt::format("{}", fmt::join(entry, " ")), shape_pattern);
    for (const std::string& a : row[0])
      for (const std::string& b : row[1])
        cells.push_back({a, b, !row[2].empty(), entry.empty() ? "" : entry[0], shapes});
  }
  return cells;
}

Outcome compile(const TemporaryFolder& folder, const std::string& kernel,
                const std::string& flags) {
  return run_wavesmith(fmt::format("compile {} -o {} {}", quote(folder.write("in.toml", kernel)),
                                   quote(folder.path()), flags));
}

/// Checks that the kernel is right, and gives the one matrix instruction in its code.
std::string run_cell(const Cell& cell, const std::string& flags) {
  CAPTURE(flags);
  const TemporaryFolder folder;
  CHECK_RIGHT(compile(folder, cell.kernel(), flags));
  if (!folder.has("cell.s"))
    return "";
  check_run(quote(folder.path("cell.toml")),
            "--size m=40,n=52,k=556 --stride A=576 --stride B=576");
  const Words used = all_matches(folder.read("cell.s"), R"((v_mfma\w+))");
  REQUIRE(std::set(used.begin(), used.end()).size() == 1);
  return used[0];
}

std::string shape_flags(std::string shape) {
  std::ranges::replace(shape, 'x', ',');
  return fmt::format(" --set 'ChooseTiling.instruction=[{}]' --set 'ChooseTiling.tile=[64,64,{}]'",
                     shape, 2 * std::stoi(shape.substr(shape.rfind(',') + 1)));
}

} // namespace

TEST_CASE("each cell compiles to its instructions and is right") {
  for (size_t i = 0; i < shipped_targets.size(); ++i) {
    const std::string target = shipped_targets[i];
    std::set<std::string> executed;
    for (const Cell& cell : cells_of(i)) {
      INFO(target, "\n", cell.kernel());
      if (cell.instruction.empty()) {
        if (cell.a == cell.b) // it is widened
          CHECK_FALSE(run_cell(cell, "--target " + target).empty());
        continue;
      }
      CHECK(run_cell(cell, "--target " + target) == cell.instruction);
      executed.insert(cell.instruction);
      for (const std::string& shape : std::span(cell.shapes).subspan(1)) {
        const std::string used = run_cell(cell, "--target " + target + shape_flags(shape));
        CHECK(all_matches(used, shape_pattern) == Words{shape});
        executed.insert(used);
      }
    }
    const TestGraph file("", target);
    for (const MatrixInstruction& form : Target(file.graph()).matrix_instructions())
      CHECK_MESSAGE(executed.contains(std::string(form.name)), target, " never ran ",
                    std::string(form.name));
  }
}

TEST_CASE("the table has each matrix form of each target file, with scales where it takes them") {
  for (size_t i = 0; i < shipped_targets.size(); ++i) {
    std::set<std::string> listed;
    for (const Cell& cell : cells_of(i))
      for (const std::string& shape : cell.shapes)
        listed.insert(
            fmt::format("{} {} {}{}", cell.a, cell.b, shape, cell.is_scaled ? " scaled" : ""));
    const TestGraph file("", shipped_targets[i]);
    for (const MatrixInstruction& form : Target(file.graph()).matrix_instructions()) {
      const std::string key = fmt::format("{} {} {}x{}x{}", type_name(form.a.type()),
                                          type_name(form.b.type()), form.m, form.n, form.k);
      INFO(std::string(shipped_targets[i]), " ", key);
      CHECK(listed.contains(key));
      CHECK(listed.contains(key + " scaled") == form.scales.has_value());
    }
  }
}
