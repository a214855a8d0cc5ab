#include "host/reference/translator.hpp"

#include "host/reference/extremes.hpp"
#include "host/reference/sum.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <utility>

namespace wavesmith::host {
namespace {

using formula::Kind;
using formula::Node;
using formula::position_of;

int64_t blocks_in(int64_t size, int64_t length) { return (size + length - 1) / length; }

/// Whether an input can pass through the node and still be a matrix instruction's operand.
bool keeps_operands(Kind kind) {
  constexpr std::array kinds{Kind::Multiply, Kind::Divide, Kind::Negate, Kind::Abs,
                             Kind::Relu,     Kind::Min,    Kind::Max,    Kind::FMin,
                             Kind::FMax,     Kind::Where,  Kind::Cast,   Kind::Power};
  return std::ranges::count(kinds, kind) != 0;
}

bool is_of_indices(const Node& root) {
  return formula::find_node(root, [](const Node& node) {
           return (node.type != WS_I64 && node.type != WS_BOOL) || node.kind == Kind::Access ||
                  node.kind == Kind::Cast || is_reduction(node.kind);
         }) == nullptr;
}

Term pair(const Operation& operation, Term a, Term b) {
  std::vector<Term> operands;
  operands.push_back(std::move(a));
  operands.push_back(std::move(b));
  return Term::apply(operation, std::move(operands));
}

Term exact(Kind kind, Term a, int64_t b) {
  return pair({kind, WS_I64}, std::move(a), Term::constant(static_cast<double>(b), WS_I64));
}

Term converted(Term term, ws_type from, ws_type to) {
  if (to == WS_BOOL && from != WS_BOOL)
    return pair({Kind::NotEqual, WS_BOOL}, std::move(term), Term::constant(0, from));
  if (to != WS_F32 || from == WS_F32 || from == WS_BOOL)
    return term;
  std::vector<Term> operand;
  operand.push_back(std::move(term));
  return Term::apply({Kind::Cast, to, Liberty::Implicit}, std::move(operand));
}

} // namespace

int64_t SharedInputs::size_of(const formula::Index& extent) const {
  return blocks_in(inputs.sizes[position_of(signature.sizes, extent.name)], extent.divisor);
}

std::vector<Dimension> SharedInputs::dense_shape(std::string_view name) const {
  const std::vector<formula::Index>& extents = signature.find_array(name)->indices;
  std::vector<Dimension> shape(extents.size());
  uint64_t stride = 1; // only that of an empty array can wrap
  for (size_t i = shape.size(); i-- > 0; stride *= shape[i].size)
    shape[i] = {size_of(extents[i]), static_cast<int64_t>(stride)};
  return shape;
}

Translator::Translator(const SharedInputs& shared, const formula::Statement& statement)
    : shared_(shared), signature_(shared.signature), statement_(statement) {
  for (const formula::NamedIndex& index : signature_.indices)
    sizes_.push_back(shared.size_of(index.extent));
  sizes_.resize(2 * sizes_.size(), 1);
  for (const auto& [name, length] : statement.space) {
    if (length == 1)
      continue;
    blocks_[name] = length;
    int64_t& size = sizes_[place_of(name)];
    sizes_[block_place_of(name)] = blocks_in(size, length);
    size = std::min(size, length);
  }
}

Space Translator::space() const {
  std::vector<size_t> indices;
  indices.reserve(statement_.space.size());
  for (const auto& [name, length] : statement_.space)
    indices.push_back(length == 1 ? place_of(name) : block_place_of(name));
  return {indices, sizes_};
}

size_t Translator::place_of(const std::string& index) const {
  return position_of(signature_.indices, index);
}

size_t Translator::block_place_of(const std::string& index) const {
  return signature_.indices.size() + place_of(index);
}

/// Outside a reduction over a block, the block's first value stands for all.
Term Translator::index_value(const std::string& name) const {
  if (!blocks_.contains(name))
    return Term::of_index(place_of(name));
  Term start = exact(Kind::Multiply, Term::of_index(block_place_of(name)), blocks_.at(name));
  if (!reduced_[place_of(name)])
    return start;
  return pair({Kind::Add, WS_I64}, std::move(start), Term::of_index(place_of(name)));
}

double Translator::leaf_value(const Node& node) const {
  if (node.kind == Kind::Size)
    return static_cast<double>(shared_.size_of(signature_.extent_of({node.name})));
  return node.kind == Kind::Scalar
             ? shared_.inputs.scalars[position_of(signature_.scalars, node.name)]
             : node.literal;
}

bool Translator::is_zeroed(const Node& node) const {
  const ReferenceInputs& inputs = shared_.inputs;
  return std::ranges::any_of(formula::zero_guards(node), [&](const std::string& name) {
    const formula::Tensor* tensor = find_named(signature_.tensors, name);
    if (tensor == nullptr)
      return inputs.scalars[position_of(signature_.scalars, name)] == 0;
    // It is null only where a scalar is zero too.
    const void* data = inputs.tensors[position_of(signature_.tensors, name)].data;
    return data == nullptr || read_element(tensor->type, data, 0) == 0;
  });
}

double Translator::flushed_below(ws_type type, bool may_flush) const {
  const bool flushes = type == WS_F32 || type == WS_BF16 ||
                       (may_flush && std::ranges::count(shared_.inputs.flushed_types, type) != 0);
  return flushes ? least_normal(type) : 0;
}

Term Translator::subscript(const Node& node) {
  if (node.kind == Kind::Index)
    return index_value(node.name);
  if (!is_of_indices(node))
    return value(node, false);
  if (node.operands.empty())
    return Term::constant(leaf_value(node), WS_I64);
  std::vector<Term> operands;
  operands.reserve(node.operands.size());
  for (const Node& operand : node.operands)
    operands.push_back(subscript(operand));
  return Term::apply({node.kind, WS_I64}, std::move(operands));
}

Term Translator::as(ws_type type, const Node& node, bool may_flush) {
  return converted(value(node, may_flush), node.type, type);
}

Term Translator::value(const Node& node, bool may_flush) {
  if (is_zeroed(node))
    return Term::constant(0, node.type);
  if (node.kind == Kind::Index || (node.type == WS_I64 && is_of_indices(node)))
    return subscript(node);
  if (node.kind == Kind::Access)
    return access(node, may_flush);
  if (node.kind == Kind::Scalar) {
    // As one element, a subnormal scalar gets the error that it has in a tensor.
    Array one = Array::make(1);
    const double own = one.own_values()[0] = leaf_value(node);
    const ws_type type = find_named(signature_.scalars, node.name)->type;
    one.own_errors()[0] = std::fabs(own) < flushed_below(type, false) ? std::fabs(own) : 0;
    return Term::access(std::move(one), node.type);
  }
  if (node.operands.empty())
    return converted(Term::constant(leaf_value(node), node.type), WS_F64, node.type);
  if (is_comparison(node.kind) && is_of_indices(node))
    return subscript(node);
  return is_reduction(node.kind) ? reduction(node) : operation(node, may_flush);
}

Term Translator::access(const Node& node, bool may_flush) {
  std::vector<Dimension> shape = shared_.dense_shape(node.name);
  Array array;
  if (const formula::Statement* earlier = signature_.definition(node.name)) {
    array = shared_.result_of(*earlier, may_flush);
    array.axes.clear();
  } else {
    const size_t position = position_of(signature_.tensors, node.name);
    const InputView& view = shared_.inputs.tensors[position];
    const ws_type type = signature_.tensors[position].type;
    array = {.type = type, .values = view.data, .flushed_below = flushed_below(type, may_flush)};
    for (size_t i = 0; i < shape.size(); ++i)
      shape[i].stride = view.strides[i];
  }
  std::vector<Term> computed;
  for (size_t i = 0; i < shape.size(); ++i) {
    const std::optional<formula::Index> plain = plain_index(node.operands[i]);
    if (plain && !blocks_.contains(plain->name) &&
        blocks_in(sizes_[place_of(plain->name)], plain->divisor) <= shape[i].size &&
        std::ranges::count(array.axes, place_of(plain->name), &Axis::index) == 0) {
      array.axes.push_back({place_of(plain->name), plain->divisor, shape[i].stride});
    } else {
      array.computed.push_back(shape[i]);
      computed.push_back(subscript(node.operands[i]));
    }
  }
  return Term::access(std::move(array), node.type, std::move(computed));
}

Term Translator::operation(const Node& node, bool may_flush) {
  Operation operation{node.kind, node.type};
  if (node.kind == Kind::Cast) {
    operation.cast = node.cast;
    operation.is_stochastic = is_stochastic(node);
    operation.flushed_below = flushed_below(node.cast, may_flush);
    operation.liberty = shared_.liberties.is_rescaled(node) ? Liberty::Rescaled : Liberty::None;
  } else if (node.kind == Kind::Power) {
    operation.exponent = whole_exponent(node);
  } else if (node.kind == Kind::Call) {
    const formula::AddedFunction& added = *find_named(signature_.functions, node.function);
    operation.function = added.registered;
    if (added.registered == nullptr)
      refuse("the reference of {} is in the plugin {}; give its folder with --plugin-path",
             added.name, added.plugin);
  } else if (shared_.liberties.is_exponent(node)) {
    operation.liberty = Liberty::Exponent;
  }
  std::vector<Term> operands;
  operands.reserve(node.operands.size());
  for (size_t i = 0; i < node.operands.size(); ++i)
    operands.push_back(
        as(operand_type(node, i), node.operands[i], may_flush && keeps_operands(node.kind)));
  if (operation.is_stochastic) {
    const Operation stir{.kind = Kind::Add, .type = WS_I32, .is_stochastic = true};
    operands[1] = pair(stir, std::move(operands[1]), Term::constant(0, WS_I32));
    for (const std::string& index : free_indices(node.operands[0]))
      operands[1] = pair(stir, std::move(operands[1]), index_value(index));
  }
  return Term::apply(operation, std::move(operands));
}

Term Translator::reduction(const Node& node) {
  IndexSet own;
  for (const std::string& index : node.over)
    own.set(place_of(index));
  const IndexSet around = std::exchange(reduced_, reduced_ | own);
  const std::optional<Term> kept = kept_terms(node);
  const Space over(own, sizes_);
  Term result = is_sum(node) ? total(node, kept, over) : extreme(node, kept, over);
  reduced_ = around;
  return result;
}

/// The reduction's own condition, and that a last block ends with its index.
std::optional<Term> Translator::kept_terms(const Node& node) {
  std::optional<Term> kept;
  if (const Node* own = condition_of(node))
    kept = condition(*own);
  for (const std::string& index : node.over) {
    const int64_t size = shared_.size_of(signature_.extent_of({index}));
    if (!blocks_.contains(index) || size % blocks_.at(index) == 0)
      continue;
    Term inside = exact(Kind::Less, index_value(index), size);
    kept = kept ? pair({Kind::And, WS_BOOL}, std::move(*kept), std::move(inside)) : inside;
  }
  return kept;
}

Term Translator::total(const Node& node, const std::optional<Term>& kept, const Space& over) {
  const Regime regime = shared_.inputs.regime;
  std::vector<Factor> factors;
  collect(node.operands[0], node, true, factors);
  const bool is_merged = shared_.liberties.centres().contains(&node);
  std::vector<Narrowing> narrow;
  find_narrowings(node.operands[0], narrow);
  // The instruction takes two such operands.
  const Narrowing narrowing = narrow.size() >= 2 ? narrow.front() : Narrowing();
  Term sum = Term::access(
      sum_over(node.type, std::move(factors), kept, over, sizes_, regime, is_merged, narrowing),
      node.type);
  if (node.kind == Kind::Sum)
    return sum;
  Term count = kept ? Term::access(sum_over(WS_I32, {}, kept, over, sizes_, regime, false), WS_I32)
                    : Term::constant(static_cast<double>(over.count()), WS_I32);
  return pair({Kind::Divide, node.type}, std::move(sum),
              converted(std::move(count), WS_I32, node.type));
}

Term Translator::extreme(const Node& node, const std::optional<Term>& kept, const Space& over) {
  const Term term = value(node.operands[0], false);
  Term result = Term::access(
      extreme_over(node.kind, term, kept, over, sizes_, shared_.inputs.regime), node.type);
  if (node.kind != Kind::ArgMax || !blocks_.contains(node.over[0]))
    return result;
  const Term start =
      exact(Kind::Multiply, Term::of_index(block_place_of(node.over[0])), blocks_.at(node.over[0]));
  return Term::apply({Kind::Where, WS_I32},
                     {pair({Kind::Less, WS_BOOL}, result, Term::constant(0, WS_I32)), result,
                      pair({Kind::Add, WS_I32}, result, start)});
}

/// Lists the factors of an unbracketed product. `is_open` ignores the node's own brackets.
void Translator::collect(const Node& node, const Node& sum, bool is_open,
                         std::vector<Factor>& factors) {
  // A bracket of that many elements would take too long to go through one by one.
  constexpr double most_elements = 1 << 26;
  const auto is_byte = [&](const Node& operand) {
    return operand.is_input && !is_float(operand.type) &&
           bit_size(find_named(signature_.tensors, operand.name)->type) <= 8;
  };
  IndexSet indices;
  for (const std::string& index : free_indices(node))
    indices.set(place_of(index));
  // A product of two bytes cannot wrap, so it is the same in any type.
  const bool is_exact = node.kind == Kind::Multiply && std::ranges::all_of(node.operands, is_byte);
  const bool opens =
      is_exact || (node.type == sum.type &&
                   (is_open || !node.is_bracketed || points_of(indices, sizes_) > most_elements));
  if (is_zeroed(node)) {
    factors.push_back({Term::constant(0, sum.type)});
  } else if (opens && node.kind == Kind::Negate) {
    factors.push_back({Term::constant(-1, sum.type)});
    collect(node.operands[0], sum, is_open && varies_in(node, sum), factors);
  } else if (opens && is_product(node)) {
    // Beside constants, a bracket holds nothing apart.
    const auto stands_alone = [&](size_t own) {
      return is_open && varies_in(node.operands[own], sum) &&
             !varies_in(node.operands[1 - own], sum);
    };
    collect(node.operands[0], sum, stands_alone(0), factors);
    if (node.kind == Kind::Multiply)
      collect(node.operands[1], sum, stands_alone(1), factors);
    else
      factors.push_back({.term = pair({Kind::Divide, sum.type}, Term::constant(1, sum.type),
                                      as(sum.type, node.operands[1], false)),
                         .is_compound = true});
  } else {
    factors.push_back({.term = as(sum.type, node, !shared_.inputs.flushed_types.empty()),
                       .is_compound = is_compound(node),
                       .is_rescaled = shared_.liberties.is_rescalable(node),
                       .has_random_signs = has_random_signs(node, sum)});
  }
}

/// One for each factor of a product that a narrow instruction could take, up to two.
void Translator::find_narrowings(const Node& node, std::vector<Narrowing>& found) const {
  const std::map<ws_type, Narrowing>& known = shared_.inputs.narrowings;
  if (known.empty() || found.size() >= 2)
    return;
  const bool is_access = node.kind == Kind::Access;
  const formula::Tensor* tensor = is_access ? find_named(signature_.tensors, node.name) : nullptr;
  const ws_type stored = tensor != nullptr         ? tensor->type
                         : node.kind == Kind::Cast ? node.cast
                                                   : node.type;
  if (known.contains(stored))
    found.push_back(known.at(stored));
  else if (const formula::Statement* earlier =
               is_access ? signature_.definition(node.name) : nullptr)
    find_narrowings(earlier->value, found);
  else if (is_product(node) || node.kind == Kind::Negate || node.kind == Kind::Cast)
    for (const Node& operand : node.operands)
      find_narrowings(operand, found);
}

/// Whether a kernel may have taken the node's value apart.
bool Translator::is_compound(const Node& node) const {
  const formula::Statement* earlier = signature_.definition(node.name);
  if (earlier != nullptr || node.kind == Kind::Negate)
    return is_compound(earlier != nullptr ? earlier->value : node.operands[0]);
  return is_product(node);
}

/// Drawn subscripts are distinct for as long as their axis has room.
bool Translator::repeats_elements(const Node& factor, const Node& sum) const {
  const auto is_plain = [](const Node& subscript) { return plain_index(subscript).has_value(); };
  if (std::ranges::all_of(factor.operands, is_plain))
    return false;
  const std::vector<Dimension> shape = shared_.dense_shape(factor.name);
  bool is_gathered = false;
  double room = 1;
  for (size_t i = 0; i < shape.size(); ++i)
    if (const Node& subscript = factor.operands[i]; varies_in(subscript, sum)) {
      is_gathered = is_gathered || subscript.is_input;
      room *= static_cast<double>(shape[i].size);
    }
  for (const std::string& index : sum.over)
    room /= static_cast<double>(sizes_[place_of(index)]);
  return !is_gathered || room < 1;
}

bool Translator::has_random_signs(const Node& factor, const Node& sum) const {
  if (!shared_.inputs.regime.random || !factor.is_input || !is_float(factor.type) ||
      find_named(signature_.tensors, factor.name)->type == WS_E8M0 || repeats_elements(factor, sum))
    return false;
  return formula::find_node(sum, [&](const Node& other) {
           return &other != &factor && other.kind == Kind::Access &&
                  inputs_of(signature_, other).contains(factor.name);
         }) == nullptr;
}

} // namespace wavesmith::host
