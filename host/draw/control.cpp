// Draws the control graph: a cluster for each operation with a body, an arrow for each Sequence
// edge.
#include "core/text/text.hpp"
#include "host/draw/dot.hpp"
#include "host/draw/draw.hpp"

#include <wavesmith/find.hpp>

#include <fmt/format.h>

namespace wavesmith::host {
namespace {

using Ops = std::vector<Op>;

/// Operations that take turns get one node only if there are more than this.
constexpr size_t most_interleaved = 7;

struct Look {
  std::string_view kind;
  const char* fill = "white";
  char letter = '?';
  /// The connections that it moves data between.
  const char* to = nullptr;
  const char* from = nullptr;
};

Look look_of(Op op) {
  static constexpr std::array<Look, 10> looks{{
      {"LoadTiled", dot::global, 'G', "tile", "tensor"},
      {"StoreTiled", dot::global, 'S', "tensor", "tile"},
      {"LoadTileDirect2LDS", dot::global, 'D', "lds", "tensor"},
      {"LoadLDSTile", dot::lds, 'r', "tile", "lds"},
      {"StoreLDSTile", dot::lds, 'w', "lds", "tile"},
      {"Multiply", dot::matrix, 'M'},
      {"TensorContraction", dot::matrix, 'M'},
      {"Assign", dot::registers, 'a'},
      {"Barrier", dot::waiting, '|'},
      {"Await", dot::waiting, '.'},
  }};
  const auto found = std::ranges::find(looks, op.kind(), &Look::kind);
  return found == looks.end() ? Look{} : *found;
}

std::string entry(Op op, const char* key) {
  // After unrolling, only `at` makes a slot constant.
  if (key == std::string_view("slot") && op.get(key) && op.resolve(key).constant())
    return op.resolve(key).text();
  return op.get(key) ? core::print_value(op.get(key)) : "";
}

std::string entries(Op op, std::initializer_list<const char*> keys) {
  std::vector<std::string> parts;
  for (const char* key : keys)
    if (op.get(key))
      parts.push_back(fmt::format("{}: {}", key, entry(op, key)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// What an operation does to which storage. `in_general` leaves out what tells copies apart.
std::string deed_of(Op op, bool in_general) {
  const auto name = [&](const char* role) {
    const Coord storage = op.connection(role);
    if (in_general)
      return dot::stem(storage);
    return Expr(storage).text() + (storage.is("Tensor") ? entry(op, "index") : "");
  };
  if (const Look look = look_of(op); look.to != nullptr)
    return name(look.to) + " ← " + name(look.from);
  if (op.is("Multiply") || op.is("TensorContraction"))
    return fmt::format("{} += {} · {}", name("accumulator"), name("a"), name("b"));
  if (!op.is("Assign"))
    return op.text().substr(op.kind().size() + 1, op.text().size() - op.kind().size() - 2);
  if (!in_general)
    return name("result") + " ← " + entry(op, "value");
  std::set<std::string> tiles;
  for (const Coord operand : references(op.get("value").expr()))
    if (operand.is("WaveTile") || operand.is("MacroTile"))
      tiles.insert(dot::stem(operand));
  return fmt::format("{} ← {}", name("result"),
                     tiles.empty() ? "…" : fmt::format("f({})", fmt::join(tiles, ", ")));
}

/// Copies of one operation have the same.
std::string family_of(Op op) {
  return fmt::format("{} {} {}", op.kind(), deed_of(op, true), entry(op, "width"));
}

/// If an operation is a tree of Conditionals that only picks one of several copies: those copies.
Ops alternatives_in(Op op) {
  Ops leaves = op.descendants();
  std::erase_if(leaves, [](Op inner) { return inner.is("Conditional"); });
  const auto is_copy = [&](Op leaf) {
    return leaf.parent().is("Conditional") && leaf.region().ops().size() == 1 &&
           family_of(leaf) == family_of(leaves[0]);
  };
  const size_t tests = op.descendants("Conditional").size() + 1;
  return op.is("Conditional") && tests > 1 && leaves.size() == tests + 1 &&
                 std::ranges::all_of(leaves, is_copy)
             ? leaves
             : Ops{};
}

bool stands_alone(Op op) { return !regions_of(op).empty() || op.is("Barrier"); }

/// Cuts a region into runs that get one node each. Runs are unbroken in program order, so the
/// drawing has no cycle.
std::vector<Ops> runs_in(const Ops& ops) {
  std::vector<std::string> families(ops.size());
  std::vector<size_t> last_copy(ops.size());
  std::map<std::string, size_t> last_seen;
  for (size_t i = ops.size(); i-- > 0;) {
    last_copy[i] = i;
    if (stands_alone(ops[i]))
      last_seen.clear();
    else
      last_copy[i] = last_seen.emplace(families[i] = family_of(ops[i]), i).first->second;
  }
  std::vector<Ops> runs;
  for (size_t begin = 0, end = 1; begin < ops.size(); begin = end++) {
    for (size_t i = begin; i < end; ++i)
      end = std::max(end, last_copy[i] + 1);
    if (end - begin <= most_interleaved)
      end = std::find_if(families.begin() + begin + 1, families.begin() + end,
                         [&](const std::string& other) { return other != families[begin]; }) -
            families.begin();
    runs.emplace_back(ops.begin() + begin, ops.begin() + end);
  }
  return runs;
}

/// A row for each family, and then a letter for each operation.
std::string interleaving(const Ops& run, const std::vector<Ops>& families) {
  constexpr size_t line = 48;
  constexpr size_t most_letters = 8 * line;
  std::string rows;
  for (const Ops& family : families) {
    const Op op = family[0];
    const Look look = look_of(op);
    rows += dot::row(fmt::format("{}  {}{}", look.letter, dot::bold(dot::text(op.kind())),
                                 dot::times(family.size())),
                     dot::text(deed_of(op, true)) + "  " +
                         dot::faint(dot::text(entries(op, {"width"}))),
                     look.fill);
  }
  std::string letters;
  for (size_t i = 0; i < std::min(run.size(), most_letters); ++i) {
    letters += i > 0 && i % line == 0 ? R"(<br align="left"/>)" : "";
    letters += look_of(run[i]).letter;
  }
  return dot::table(fmt::format(R"({}<tr><td colspan="2" align="left"><font face="Courier">{}{})"
                                R"(<br align="left"/></font></td></tr>)",
                                rows, letters, run.size() > most_letters ? "…" : ""));
}

/// The attributes of the node for a run.
std::string node_for(const Ops& run, const std::string& more = "") {
  std::vector<Ops> families;
  std::map<std::string, size_t> places;
  for (const Op op : run) {
    const size_t place = places.emplace(family_of(op), places.size()).first->second;
    families.resize(places.size());
    families[place].push_back(op);
  }
  if (families.size() > 1)
    return interleaving(run, families);
  const Op op = run[0];
  const bool is_folded = run.size() > 1;
  const std::string notes = look_of(op).letter == '?' || op.is("Await") ? ""
                            : is_folded ? entries(op, {"width", "instruction"})
                                        : entries(op, {"width", "slot", "instruction", "at"});
  return fmt::format(R"(fillcolor="{}", label=<{}{}{}{}>)", look_of(op).fill,
                     dot::bold(dot::text(op.kind())), dot::times(run.size()),
                     dot::below(dot::wrapped(deed_of(op, is_folded), 2)),
                     dot::below(dot::faint(dot::text(notes + more))));
}

/// The label of an operation with a body.
std::string heading_of(Op op) {
  std::string what = deed_of(op, false);
  std::string notes;
  if (op.is("ForLoop")) {
    what = fmt::format("{} ≤ %{} < {}", entry(op, "begin"), op.connection("counter").name(),
                       entry(op, "end"));
    notes = entries(op, {"tail", "parallel", "unroll", "scheduled", "at"});
  } else if (op.is("Conditional")) {
    what = entry(op, "condition");
    notes = entries(op, {"at"});
  } else if (op.is("Kernel")) {
    what = entries(op, {"waves", "grid"});
  }
  return dot::bold(dot::text(op.kind())) + dot::below(dot::wrapped(what)) +
         dot::below(dot::faint(dot::text(notes)));
}

class ControlDrawing {
public:
  explicit ControlDrawing(bool fold) : fold_(fold) {}

  std::string draw(Graph graph) {
    draw_region(graph.root().body());
    return dot::drawing(graph, "control", "compound=true, ranksep=0.22, nodesep=0.3", text_);
  }

private:
  /// A node, or a cluster that starts with the node `op<number>` and ends in `end<number>`.
  struct Shape {
    size_t number;
    bool is_cluster;

    auto operator<=>(const Shape&) const = default;
  };

  /// The shapes of a region that nothing precedes, and that nothing follows.
  struct Ends {
    std::set<Shape> first;
    std::set<Shape> last;
  };

  Ends draw_region(const Region& region) {
    const Ops ops = region.ops();
    std::vector<Ops> runs;
    if (fold_)
      runs = runs_in(ops);
    else
      std::ranges::transform(ops, std::back_inserter(runs), [](Op op) { return Ops{op}; });

    Ends ends;
    std::map<Op, Shape> shapes;
    for (const Ops& run : runs) {
      const Shape shape = draw_run(run);
      std::set<Shape> earlier;
      for (const Op op : run) {
        shapes.emplace(op, shape);
        for (const Op predecessor : op.predecessors())
          earlier.insert(shapes.at(predecessor));
      }
      earlier.erase(shape);
      for (const Shape& from : earlier) {
        arrow(from, shape);
        ends.last.erase(from);
      }
      if (earlier.empty())
        ends.first.insert(shape);
      ends.last.insert(shape);
    }
    return ends;
  }

  Shape draw_run(const Ops& run) {
    const Ops alternatives = fold_ ? alternatives_in(run[0]) : Ops{};
    const Shape shape{++count_, alternatives.empty() && !regions_of(run[0]).empty()};
    if (shape.is_cluster)
      draw_cluster(run[0], shape.number);
    else
      text_ += fmt::format("op{} [{}]\n", shape.number,
                           alternatives.empty() ? node_for(run)
                                                : node_for(alternatives, " Conditionals pick one"));
    return shape;
  }

  void draw_cluster(Op op, size_t number) {
    text_ +=
        fmt::format("subgraph cluster{0} {{\n"
                    "graph [label=\"\", style=\"rounded,filled\", color=\"#9a8fb0\", "
                    "fillcolor=\"{1}\"]\n"
                    "op{0} [style=filled, fillcolor=\"{2}\", label=<{3}>]\n"
                    "end{0} [shape=point, style=invis]\n",
                    number, op.is("ForLoop") ? "#f3effa" : "white", dot::control, heading_of(op));
    for (const Region& region : regions_of(op)) {
      const Ends ends = draw_region(region);
      const char* arm = !op.is("Conditional") ? "" : region.branch() == WS_ELSE ? " else" : " then";
      for (const Shape& first : ends.first)
        arrow({number, false}, first, fmt::format("style=dashed, weight=4, label=\"{}\"", arm));
      for (const Shape& last : ends.last)
        text_ += fmt::format("{} -> end{} [style=invis]\n", tail_of(last), number);
    }
    text_ += "}\n";
  }

  static std::string tail_of(const Shape& shape) {
    return fmt::format("{}{}", shape.is_cluster ? "end" : "op", shape.number);
  }

  void arrow(const Shape& from, const Shape& to, std::string attributes = "") {
    if (from.is_cluster)
      attributes += fmt::format(" ltail=cluster{}", from.number);
    if (to.is_cluster)
      attributes += fmt::format(" lhead=cluster{}", to.number);
    text_ += fmt::format("{} -> op{} [{}]\n", tail_of(from), to.number, attributes);
  }

  bool fold_;
  size_t count_ = 0;
  std::string text_;
};

} // namespace

std::string draw_control(Graph graph, bool fold) { return ControlDrawing(fold).draw(graph); }

} // namespace wavesmith::host
