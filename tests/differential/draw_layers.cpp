// Formulas like those of a model's layers: chains of products, and products on gathered or grouped
// rows.
#include "kernel_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace differential {
namespace {

std::string listed(const Names& names) { return fmt::to_string(fmt::join(names, ",")); }

Names with(Names names, const Names& more) {
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

class LayerDraw {
public:
  LayerDraw(Random& random, const Machine& machine)
      : random_(random), writer_(random, machine, kernel_),
        type_(random.pick<ws_type>({WS_BF16, WS_BF16, WS_BF16, WS_F16, WS_F16, WS_E4M3, WS_F32})),
        align_(random.pick({1, 16})) {}

  Kernel draw() {
    random_.percent(65) ? draw_chain() : draw_gather();
    return kernel_;
  }

private:
  std::string input(const std::vector<Axis>& axes, ws_type type) {
    return writer_.input({writer_.fresh_name('X'), axes, type}).text;
  }
  std::string integers(const std::vector<Axis>& axes) {
    return input(axes, random_.pick<ws_type>({WS_I32, WS_I32, WS_I64}));
  }
  std::string operand(const std::vector<Axis>& axes) {
    return writer_
        .input({.name = writer_.fresh_name('X'),
                .axes = axes,
                .type = operand_type(),
                .align = align_})
        .text;
  }
  ws_type operand_type() {
    return random_.percent(90) ? type_ : random_.pick<ws_type>({WS_E4M3, WS_I8, WS_E2M1, WS_F16});
  }

  /// A tensor with a declared shape, at any subscripts.
  std::string shaped(const std::vector<Axis>& axes, const Names& subscripts,
                     bool is_output = false) {
    const std::string name = writer_.fresh_name(is_output ? 'D' : 'X');
    kernel_.tensors.push_back({.name = name,
                               .axes = axes,
                               .type = is_output ? ws_type{WS_F32} : operand_type(),
                               .is_output = is_output,
                               .has_shape = true,
                               .align = align_});
    return fmt::format("{}[{}]", name, listed(subscripts));
  }

  std::string output(const Names& indices) {
    const std::string name = writer_.fresh_name('D');
    kernel_.tensors.push_back(
        {name, axes_of(indices), random_.pick<ws_type>({WS_BF16, WS_F16, WS_F32}), true});
    return fmt::format("{}[{}]", name, listed(indices));
  }

  std::string add_index(const std::string& name, int64_t most, int64_t fixed = 0) {
    if (std::ranges::count(kernel_.indices, name, &Index::name) == 0)
      kernel_.indices.push_back({.name = name, .most = most, .fixed = fixed});
    return name;
  }

  template <class... Parts> void state(fmt::format_string<Parts...> text, Parts&&... parts) {
    kernel_.statements.push_back(fmt::format(text, std::forward<Parts>(parts)...));
  }

  void draw_chain_indices() {
    if (random_.percent(35))
      batch_.push_back(add_index("b", 2));
    if (random_.percent(55))
      heads_.push_back(add_index("h", random_.pick({3, 9})));
    if (heads_.empty() || random_.percent(65))
      queries_.push_back(add_index("q", heads_.empty() ? 300 : 70));
    add_index("t", queries_.empty() ? 700 : 300);
    for (const char* index : {"d", "e"})
      add_index(index, 90, random_.pick({0, 8, 32, 32, 40, 64, 64, 96, 128}));
    sharers_ = random_.pick({1, 1, 2, 4, 8, 0});
    if (random_.percent(20))
      page_ = integers(joined_axes(batch_, {{"t", 16}}));
  }

  static std::vector<Axis> joined_axes(const Names& indices, const std::vector<Axis>& more) {
    std::vector<Axis> axes = axes_of(indices);
    axes.insert(axes.end(), more.begin(), more.end());
    return axes;
  }

  /// Keys or values. With no `sharers_`, all heads share them.
  std::string streamed(const std::string& last) {
    std::vector<Axis> axes;
    if (!heads_.empty() && sharers_ != 0)
      axes.push_back({"h", sharers_});
    if (!page_.empty()) {
      Names subscripts{page_, "t%16"};
      if (!axes.empty())
        subscripts.push_back(sharers_ == 1 ? "h" : fmt::format("h/{}", sharers_));
      axes.push_back({last});
      return shaped(joined_axes({add_index("pages", 50), add_index("slot", 16, 16)}, axes),
                    with(subscripts, {last}));
    }
    axes = random_.shuffled(joined_axes(with(batch_, {"t"}), axes));
    axes.push_back({last});
    return operand(random_.percent(12) ? random_.shuffled(axes) : axes);
  }

  /// Now and then, a further factor for each block along `last`, or for all of it.
  std::string scale(const Names& others, const std::string& last) {
    if (!random_.percent(12))
      return "";
    const std::vector<Axis> axes =
        random_.percent(70) ? joined_axes(others, {{last, 32}}) : axes_of(others);
    return " * " + input(axes, random_.pick<ws_type>({WS_E8M0, WS_F32}));
  }

  std::string comparison() {
    const std::string row = queries_.empty() ? "size(t) - 9" : "q";
    const int64_t width = random_.pick({1, 5, 32, 64, 100});
    switch (random_.between(0, 11)) {
    case 0: return fmt::format("t <= {} + {}", row, width);
    case 1: return fmt::format("{0} - {1} < t <= {0}", row, width);
    case 2: return fmt::format("t >= {}", row);
    case 3: return fmt::format("t // {1} == ({0}) // {1}", row, width);
    case 4: return fmt::format("t < {}", width);
    case 5: return fmt::format("t % {} != 1", width + 1);
    case 6: return "t < " + integers(axes_of(batch_));
    case 7: return integers(axes_of(with(batch_, queries_))) + " <= t";
    case 8: return input(axes_of(with(queries_, {"t"})), WS_I8) + " > -2";
    case 9: return fmt::format("2 * t <= {} + 3", row);
    default: return "t <= " + row;
    }
  }

  std::string swept() {
    std::string condition;
    for (int64_t count = random_.pick({0, 1, 1, 1, 2, 2, 3}); count > 0; --count)
      condition = condition.empty() ? comparison()
                                    : fmt::format("({}) {} {}", condition,
                                                  random_.pick({"and", "and", "or"}), comparison());
    return condition.empty() ? "t" : "t if " + condition;
  }

  std::string score(const Names& rows) {
    const auto product = [&] {
      const std::string term =
          operand(axes_of(with(random_.shuffled(rows), {"d"}))) + " * " + streamed("d");
      return fmt::format("sum(d: {})", term + scale(rows, "d") + scale({"t"}, "d"));
    };
    std::string scaled =
        fmt::format("{} * {}", random_.percent(60) ? writer_.scalar("a").text : "0.125",
                    random_.percent(90) ? product() : "(" + product() + " + " + product() + ")");
    switch (random_.between(0, 9)) {
    case 0: return scaled + " + " + input(axes_of(with(random_.subset(rows, 60), {"t"})), WS_F16);
    case 1: return "30 * tanh(" + scaled + " / 30.0)";
    case 2: return fmt::format("where({}, {}, -inf)", comparison(), scaled);
    case 3: return fmt::format("{} + {} * t / 16.0", scaled, input(axes_of(heads_), WS_F32));
    default: return scaled;
    }
  }

  void draw_chain() {
    draw_chain_indices();
    const Names rows = with(with(batch_, heads_), queries_);
    const std::string at = listed(rows);
    const std::string over = swept();
    const std::string cast(random_.percent(88) ? wavesmith::type_name(type_)
                                               : random_.pick({"", "tf32"}));
    state("S[{},t] = {}", at, score(rows));
    const std::string top = fmt::format("max({}: S[{},t])", over, at);
    const std::string sink = random_.percent(15) ? input(axes_of(heads_), WS_F32) : "";
    state("M[{}] = {}", at, sink.empty() ? top : fmt::format("max({}, {})", sink, top));
    state("P[{0},t] = {1}(S[{0},t] - M[{0}])", at, random_.pick({"exp", "exp", "exp", "exp2"}));
    state("T[{0}] = sum({1}: P[{0},t]){2}", at, over,
          sink.empty() ? "" : fmt::format(" + exp({} - M[{}])", sink, at));
    const int64_t form = random_.between(0, 9);
    const std::string weight = form == 0   ? fmt::format("sigmoid(S[{},t])", at)
                               : form <= 2 ? fmt::format("P[{0},t] / T[{0}]", at)
                                           : fmt::format("P[{},t]", at);
    state("{} = sum({}: {}({}) * {}){}{}", output(with(random_.shuffled(rows), {"e"})), over, cast,
          weight, streamed("e") + scale({"t"}, "e"), form <= 2 ? "" : fmt::format(" / T[{}]", at),
          random_.percent(12) ? fmt::format(" if {} < {}", rows.back(), integers({})) : "");
    if (form == 0 || random_.percent(20))
      state("{0} = M[{1}] + log(T[{1}])", output(rows), at);
  }

  /// Sets `condition` if the rows come in groups.
  std::string weights(std::string& condition) {
    const int64_t kind = random_.between(0, 3);
    if (kind == 0)
      return operand(axes_of(random_.shuffled(Names{"n", "k"})));
    add_index("g", 6);
    if (kind == 1)
      return shaped(axes_of({"g", "n", "k"}),
                    {integers({{"m", random_.pick({1, 16, 24, 64})}}), "n", "k"});
    const std::string starts = writer_.fresh_name('X');
    kernel_.tensors.push_back(
        {.name = starts, .axes = {{add_index("ends", 7)}}, .type = WS_I32, .has_shape = true});
    condition = fmt::format(" if {0}[g] <= m < {0}[g + 1]", starts);
    return operand(axes_of(with({"g"}, random_.shuffled(Names{"n", "k"}))));
  }

  void draw_gather() {
    add_index("m", 300);
    add_index("n", 150);
    add_index("k", 300);
    const std::string rows =
        random_.percent(50)
            ? operand(axes_of({"m", "k"}))
            : shaped(axes_of({add_index("tokens", 300), "k"}),
                     {integers({{"m"}}) + random_.pick({"", "", "/4", " + 1"}), "k"});
    std::string condition;
    std::string term = rows + " * " + weights(condition);
    if (random_.percent(20))
      term += " * " + input({{random_.pick({"m", "n"})}, {"k", 64}}, WS_F32);
    const std::string over =
        random_.percent(75) ? "k" : "k if k < " + integers(axes_of(random_.subset(Names{"m"}, 50)));
    if (condition.empty() && random_.percent(40))
      condition = " if m < " + integers({});
    const std::string target =
        random_.percent(60)
            ? output(random_.percent(80) ? Names{"m", "n"} : Names{"n", "m"})
            : shaped(axes_of({add_index("places", 400), "n"}), {integers({{"m"}}), "n"}, true);
    state("{} = {}(sum({}: {})){}", target, random_.pick({"", "", "silu"}), over, term, condition);
  }

  Random& random_;
  Kernel kernel_{.family = Family::general};
  KernelWriter writer_;
  ws_type type_; ///< of most operands
  int64_t align_;
  Names batch_; ///< each of these three has one index or none
  Names heads_;
  Names queries_;
  int64_t sharers_ = 1; ///< the heads for each of the keys
  std::string page_;
};

} // namespace

Kernel draw_layer(Random& random, const Machine& machine) {
  return LayerDraw(random, machine).draw();
}

} // namespace differential
