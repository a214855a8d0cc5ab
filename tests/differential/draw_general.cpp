// Formulas from the whole language: several statements and reductions, conditions, blocks, and
// computed subscripts on either side.
#include "kernel_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <regex>

namespace differential {
namespace {

using fmt::format;
using fmt::join;

bool has(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) != 0;
}

Names joined(Names names, const Names& more) {
  for (const std::string& name : more)
    if (!has(names, name))
      names.push_back(name);
  return names;
}

Names without(Names names, const std::string& name) {
  std::erase(names, name);
  return names;
}

class GeneralDraw {
public:
  GeneralDraw(Random& random, const Machine& machine)
      : random_(random), writer_(random, machine, kernel_), reductions_(random.between(0, 4)) {
    const std::vector<int64_t> sizes = random.pick<std::vector<int64_t>>(
        {{2500, 6, 3}, {600, 20, 4}, {150, 70, 5}, {80, 40, 20}, {40, 20, 12, 5}, {9, 5, 4, 3}});
    for (const int64_t most : random.shuffled(sizes))
      pool_.push_back({std::string(1, "mnkj"[pool_.size()]), most});
  }

  Kernel draw() {
    kernel_.family = Family::general;
    for (int64_t earlier = random_.pick({0, 0, 1, 1, 2}); earlier > 0; --earlier)
      random_.percent(25) ? add_blocks() : add_plain();
    do
      add_output();
    while (!unread_.empty() || random_.percent(15));
    drop_unused_indices();
    promise();
    return kernel_;
  }

private:
  struct Result {
    Term read;
    Names indices;
  };

  Names draw_indices(size_t count, const Names& avoided = {}) {
    std::vector<Index> choices = random_.shuffled(pool_);
    std::ranges::stable_partition(choices,
                                  [&](const Index& one) { return !has(avoided, one.name); });
    Names names;
    for (size_t i = 0; i < std::min(count, choices.size()); ++i) {
      names.push_back(choices[i].name);
      if (std::ranges::count(kernel_.indices, choices[i].name, &Index::name) == 0)
        kernel_.indices.push_back(choices[i]);
    }
    return names;
  }

  int64_t most_of(const std::string& index) const {
    return std::ranges::find(kernel_.indices, index, &Index::name)->most;
  }

  Names some(const Names& indices) { return random_.subset(indices, 70); }

  std::string integer_scalar() {
    kernel_.scalars["w"] = WS_I32;
    return "w";
  }

  std::string subscript(const std::string& own, const Names& scope) {
    const std::string other = random_.pick(scope);
    const int64_t shift = random_.between(1, 5);
    switch (random_.between(0, 8)) {
    case 0: return format("{} + {}", own, shift);
    case 1: return format("{} - {}", own, shift);
    case 2: return format("2 * {} + 1", own);
    case 3: return format("size({0}) - 1 - {0}", own);
    case 4: return format("{} % {}", own, random_.pick({3, 4, 16}));
    case 5: return format("({} + {}) / {}", own, shift, random_.pick({2, 3, 8}));
    case 6: return format("{} + {}", own, integer_scalar());
    case 7: return format("{} - {} + {}", own, other, shift);
    default: return format("{} + {} - 1", own, other);
    }
  }

  /// Declares a tensor with a shape, and gives it one computed subscript.
  std::string displaced(Tensor tensor, const Names& indices) {
    Names subscripts = indices;
    const int64_t axis = random_.between(0, std::ssize(indices) - 1);
    subscripts[axis] = subscript(indices[axis], indices);
    tensor.axes = axes_of(indices);
    tensor.has_shape = true;
    if (random_.percent(50)) {
      tensor.axes[axis].index = writer_.fresh_name('r');
      kernel_.indices.push_back({tensor.axes[axis].index, most_of(indices[axis]) + 5});
    }
    kernel_.tensors.push_back(tensor);
    return format("{}[{}]", tensor.name, join(subscripts, ","));
  }

  /// Something that has all of these indices.
  Term input(const Names& indices) {
    if (indices.empty() || random_.percent(80))
      return writer_.any_input(indices);
    const ws_type type = writer_.any_type();
    if (random_.percent(85))
      return {displaced({writer_.fresh_name('X'), {}, type}, indices), wavesmith::is_float(type)};
    std::vector<Axis> diagonal = axes_of(indices);
    diagonal.push_back({*std::ranges::min_element(
        indices, {}, [&](const std::string& index) { return most_of(index); })});
    return most_of(diagonal.back().index) > 40
               ? writer_.any_input(indices)
               : writer_.input({writer_.fresh_name('X'), diagonal, type});
  }

  std::string condition(const std::string& own, const Names& scope) {
    const Names others = without(scope, own);
    const std::string other = others.empty() ? format("size({}) // 2", own) : random_.pick(others);
    switch (random_.between(0, 8)) {
    case 0: return format("{} <= {}", own, other);
    case 1: return format("{} > {} - {}", own, other, random_.between(1, 20));
    case 2: return format("{} % 3 != 1", own);
    case 3: return format("{} < {}", own, integer_scalar());
    case 4:
      return format("{} < {}", own,
                    writer_.input({writer_.fresh_name('X'), axes_of(some(others)), WS_I32}).text);
    case 5: return format("{} > 0", input(joined({own}, some(others))).text);
    case 6: return format("{0} - 8 < {1} <= {0} + 2", other, own);
    case 7: {
      const Names indices = joined({own}, others);
      return writer_.temporary(indices, {format("{} >= {}", own, other), false}).text;
    }
    default: {
      const std::string first = condition(own, scope);
      return format("({} {} {})", first, random_.pick({"and", "or", "and not"}),
                    condition(own, scope));
    }
    }
  }

  /// The `k if ...` that starts a reduction.
  std::string heading(const Names& over, const Names& scope) {
    const std::string names = format("{}", join(over, ", "));
    return random_.percent(75)
               ? names
               : names + " if " + condition(random_.pick(over), joined(scope, over));
  }

  /// Operands that a matrix instruction takes, each with its own part of the scope.
  Term product(const Names& over, const Names& scope) {
    Names left = random_.subset(scope, 50);
    Names right = random_.subset(scope, 15);
    for (const std::string& index : scope)
      if (!has(left, index))
        right = joined(right, {index});
    const ws_type type =
        random_.pick<ws_type>({WS_F16, WS_BF16, WS_BF16, WS_F32, WS_I8, WS_U8, WS_E2M1});
    const auto side = [&](const Names& indices) {
      if (random_.percent(65))
        return writer_.input({writer_.fresh_name('X'), axes_of(random_.shuffled(indices)), type});
      const Term term = value(indices);
      return random_.percent(50) ? term
                                 : Term{format("{}({})", wavesmith::type_name(type), term.text),
                                        wavesmith::is_float(type)};
    };
    // With two summed indices, a third factor may link them as a chain.
    const bool is_chain = over.size() == 2 && random_.percent(50);
    const Term a = side(joined(left, is_chain ? Names{over[0]} : over));
    const Term b = side(joined(right, is_chain ? Names{over[1]} : over));
    const Term middle = is_chain ? side(over) : Term{"", false};
    return {format("{} * {}{}", a.text, is_chain ? middle.text + " * " : "", b.text),
            a.is_real || b.is_real || middle.is_real};
  }

  /// One whose results have just these indices, which may then be reduced where they are made.
  Term matrix_product(const Names& scope) {
    --reductions_;
    const Names over = draw_indices(1, scope);
    const Term term = product(over, without(scope, over[0]));
    return {format("sum({}: {}) + {}", over[0], term.text, input(scope).text), true};
  }

  /// A sum whose terms depend on another reduction over the same indices.
  Term dependent_sum(const Names& over, const Names& scope) {
    const Names indices = joined(some(scope), over);
    const std::string head = heading(over, indices);
    Term x = value(indices);
    if (x.text.size() > 30)
      x = writer_.temporary(indices, x);
    if (random_.percent(35))
      return {format("mean({0}: ({1} - mean({0}: {1}))^2)", head, x.text), true};
    const std::string weight = format("exp({1} - max({0}: {1}))", head, x.text);
    if (random_.percent(40))
      return {format("sum({}: {})", head, weight), true};
    const ws_type type = random_.pick<ws_type>({WS_F32, WS_BF16, WS_F16});
    const Term v =
        writer_.input({writer_.fresh_name('X'), axes_of(joined(over, some(scope))), type});
    const std::string total =
        format("sum({}: {}({}) * {})", head, wavesmith::type_name(type), weight, v.text);
    if (reductions_ < 1)
      return {total, true};
    --reductions_;
    return {format("({} / sum({}: {}))", total, head, weight), true};
  }

  Term reduction(const Names& over, const Names& scope) {
    --reductions_;
    if (reductions_ > 0 && random_.percent(25)) {
      --reductions_;
      return dependent_sum(over, scope);
    }
    const std::string head = heading(over, scope);
    Names outer = scope;
    for (const std::string& index : over)
      outer = without(outer, index);
    if (random_.percent(35)) {
      const Term term = product(over, outer);
      return {format("sum({}: {})", head, term.text), term.is_real};
    }
    const Term term = reductions_ > 0 && random_.percent(20) ? matrix_product(joined(outer, over))
                                                             : value(joined(some(outer), over));
    const std::string kind =
        random_.pick({"sum", "sum", "mean", "max", "min", over.size() == 1 ? "argmax" : "max"});
    return {format("{}({}: {})", kind, head, term.text),
            kind == "mean" || (term.is_real && kind != "argmax")};
  }

  /// An earlier result that the scope can read, or else nothing.
  std::optional<Term> earlier_result(const Names& scope) {
    const auto fits = [&](const Result& result) {
      return std::ranges::all_of(result.indices, [&](auto& index) { return has(scope, index); });
    };
    for (std::vector<Result>* results : {&unread_, &read_})
      if (const auto found = std::ranges::find_if(*results, fits);
          found != results->end() && (results == &unread_ || random_.percent(30))) {
        const Result result = std::move(*found);
        results->erase(found);
        read_.push_back(result);
        return result.read;
      }
    return std::nullopt;
  }

  /// With `is_full` it has all indices of the scope.
  Term value(const Names& scope, bool is_full = true) {
    std::vector<Term> parts;
    if (const std::optional<Term> result = earlier_result(scope))
      parts.push_back(*result);
    for (int chance = is_full ? 35 : 85; reductions_ > 0 && random_.percent(chance); chance /= 2) {
      const size_t count = random_.percent(25) ? 2 : 1;
      parts.push_back(reduction(draw_indices(count, random_.percent(65) ? scope : Names{}), scope));
    }
    if (is_full || parts.empty() || random_.percent(35))
      parts.push_back(input(scope));
    if (!scope.empty() && random_.percent(10))
      parts.push_back(
          {format(fmt::runtime(random_.pick({"{}", "size({})", "({} % 4)"})), random_.pick(scope)),
           false});
    Term term = parts[0];
    for (size_t i = 1; i < parts.size(); ++i)
      term = writer_.binary(term, parts[i]);
    if (!scope.empty() && random_.percent(8))
      term.text = format("where({}, {}, 1)", condition(random_.pick(scope), scope), term.text);
    return writer_.grow(term, scope, random_.pick({0, 0, 1, 2}));
  }

  void keep(const Term& value, const Names& subscripts, const Names& indices, int64_t block = 1) {
    if (random_.percent(60)) {
      unread_.push_back({writer_.temporary(subscripts, value), indices});
      return;
    }
    std::vector<Axis> axes = axes_of(indices);
    if (block != 1)
      axes.back().divisor = block;
    read_.insert(read_.begin(), {writer_.output(axes, value), indices});
  }

  void add_plain() {
    const Names indices = draw_indices(random_.pick({0, 1, 1, 2, 2, 2, 3}));
    keep(value(indices, false), indices, indices);
  }

  /// One value for each block of the last index.
  void add_blocks() {
    const Names indices = draw_indices(random_.pick({1, 2, 2}));
    const int64_t block = random_.pick({2, 3, 8, 32, 32, 128});
    Names subscripts = indices;
    subscripts.back() += format("/{}", block);
    const Term term = reduction({indices.back()}, without(indices, indices.back()));
    keep(term, subscripts, indices, block);
  }

  void add_output() {
    Names indices = draw_indices(random_.pick({0, 1, 1, 2, 2, 2, 3}));
    if (!unread_.empty())
      indices = joined(unread_[0].indices, indices.empty() ? Names{} : Names{indices[0]});
    if (indices.size() > 3)
      indices.pop_back();
    const Term term = value(indices, false);
    if (indices.empty() || random_.percent(70)) {
      writer_.output(axes_of(random_.percent(30) ? random_.shuffled(indices) : indices), term);
      return;
    }
    const Tensor output{writer_.fresh_name('D'), axes_of(indices), writer_.any_type(), true};
    if (random_.percent(50)) {
      kernel_.statements.push_back(displaced(output, indices) + " = " + term.text);
      return;
    }
    kernel_.tensors.push_back(output);
    const std::string place = format("{}[{}]", output.name, join(indices, ","));
    const std::string when = condition(random_.pick(indices), indices);
    kernel_.statements.push_back(format("{} = {} if {}", place, term.text, when));
    if (random_.percent(30))
      kernel_.statements.push_back(format("{} = {} if not ({})", place, input(indices).text, when));
  }

  /// Only the indices that the formula has may be given sizes.
  void drop_unused_indices() {
    const std::string text = kernel_.text();
    std::erase_if(kernel_.indices, [&](const Index& index) {
      return !std::regex_search(text, std::regex("\\b" + index.name + "\\b"));
    });
  }

  void promise() {
    kernel_.flushes = random_.percent(50);
    for (Index& index : kernel_.indices)
      if (random_.percent(20))
        index.fixed = random_.percent(50) ? random_.between(1, index.most)
                                          : std::bit_floor(static_cast<uint64_t>(index.most));
      else if (index.most >= 20 && random_.percent(20))
        index.multiple_of = random_.pick({2, 8, 16, 32});
    if (random_.percent(35))
      for (Tensor& tensor : kernel_.tensors)
        tensor.align = random_.pick({1, 4, 16, 16});
  }

  Random& random_;
  Kernel kernel_;
  KernelWriter writer_;
  int64_t reductions_; ///< that may still be drawn
  std::vector<Index> pool_;
  std::vector<Result> unread_; ///< temporaries, which some statement must read
  std::vector<Result> read_;
};

} // namespace

Kernel draw_general_kernel(Random& random, const Machine& machine) {
  return GeneralDraw(random, machine).draw();
}

} // namespace differential
