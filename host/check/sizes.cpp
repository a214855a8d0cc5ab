#include "host/check/sizes.hpp"

#include "host/check/placement.hpp"
#include "host/check/usage.hpp"

#include <wavesmith/draft/arithmetic.hpp>

#include <bit>
#include <numeric>

namespace wavesmith::host {
namespace {

/// As many of the narrowest elements as the widest access moves.
constexpr int64_t widest_vector = 32;
/// For an index that a graph takes in one piece.
constexpr int64_t plain_depth = 24;
/// Where nothing shows the loop: enough for a deep prefetch, and a few turns of an unrolled loop.
constexpr int64_t unseen_steps = 12;
constexpr int64_t unseen_depth = 1024;

int64_t remainder(int64_t step, Edge edge, std::mt19937& random) {
  const auto below = [&](int64_t end) {
    return static_cast<int64_t>(random() % std::max<int64_t>(end, 1));
  };
  const int64_t vector =
      std::clamp<int64_t>(std::bit_floor(static_cast<uint64_t>(step / 2)), 1, widest_vector);
  switch (edge) {
  case Edge::Exact: return 0;
  case Edge::Vectors: return vector * (1 + below(step / vector - 1));
  case Edge::Odd: return 1 + 2 * below(step / 2);
  case Edge::Any: return 1 + below(step - 1);
  case Edge::One: return 1;
  default: return std::max<int64_t>(step - 1, 1);
  }
}

/// Whether no output's statement runs over it.
bool is_summed(const formula::Signature& signature, const std::string& size) {
  for (const formula::Statement& statement : signature.statements)
    for (const formula::Index& index : statement.space)
      if (find_named(signature.tensors, statement.target.name) != nullptr &&
          signature.extent_of(index).name == size)
        return false;
  return true;
}

int64_t guess_depth(const Division& division, bool has_graph) {
  const int64_t unseen =
      division.whole_step > widest_vector / 4 ? unseen_steps * division.whole_step : unseen_depth;
  const int64_t depth = division.depth != 0 ? division.depth : has_graph ? plain_depth : unseen;
  return std::max(depth, 2 * division.tile);
}

/// With no gap between them, rows are aligned only if their length is.
void align_rows(const formula::Signature& signature, std::vector<Ruler>& rulers) {
  for (const formula::Tensor& tensor : signature.tensors)
    if (signature.dense && tensor.align > 1 && tensor.indices.size() > 1) {
      const formula::Index& last = tensor.indices.back();
      int64_t& unit = rulers[position_of(signature.sizes, last.name)].unit;
      unit = std::lcm(unit, granule(tensor, tensor.align) * last.divisor);
    }
}

/// A given stride bounds the axis inside it, and fixes it in a dense tensor. The rows of an input
/// may overlap.
void fit_given_strides(const Request& request, std::vector<Ruler>& rulers) {
  const formula::Signature& signature = request.signature();
  for (const Assignment& given :
       per_tensor(request.unsized(), "--stride", request.flags().strides)) {
    const formula::Tensor& tensor = signature.tensors[given.position];
    const bool is_written = std::ranges::any_of(request.unsized().tensors, [&](const Layout& any) {
      return any.tensor.is_output && any.home == request.unsized().tensors[given.position].home;
    });
    std::vector<int64_t> strides = given.integers(formula::max_span);
    strides.push_back(1);
    for (size_t axis = 1; axis < std::min(strides.size(), tensor.indices.size()); ++axis) {
      const formula::Index& index = tensor.indices[axis];
      Ruler& ruler = rulers[position_of(signature.sizes, index.name)];
      const int64_t room =
          std::min<int64_t>(floor_div(strides[axis - 1], strides[axis]), INT32_MAX);
      if (!ruler.is_open() || (!is_written && !signature.dense))
        continue;
      ruler.most =
          std::clamp(room * index.divisor / ruler.unit * ruler.unit, ruler.least, ruler.most);
      ruler.least = signature.dense ? ruler.most : ruler.least;
    }
  }
}

double count_tiles(const std::vector<Ruler>& rulers, const Sizes& sizes) {
  double count = 1;
  for (size_t i = 0; i < rulers.size(); ++i)
    if (rulers[i].is_tiled && rulers[i].is_open())
      count *= static_cast<double>(ceil_div(sizes[i], rulers[i].step()));
  return count;
}

/// A kernel works on whole tiles and steps, however little of them the sizes fill.
Sizes in_whole_tiles(const std::vector<Ruler>& rulers, Sizes sizes) {
  for (size_t i = 0; i < rulers.size(); ++i) {
    const Division& division = rulers[i].division;
    const int64_t step =
        std::max<int64_t>(rulers[i].is_tiled ? division.tile : division.least_step, 1);
    sizes[i] = ceil_div(sizes[i], step) * step;
  }
  return sizes;
}

int64_t scale_of(const Ruler& ruler) {
  if (ruler.is_tiled)
    return ruler.step();
  return ruler.division.least_depth != 0 ? ruler.division.least_depth : ruler.depth;
}

/// The edge stays as it is while there are whole steps to take away.
int64_t halved(const Ruler& ruler, int64_t size) {
  const int64_t step = ruler.step();
  return ruler.allowed(size >= 2 * step ? size / step / 2 * step + size % step : size / 2);
}

} // namespace

int64_t Ruler::step() const {
  if (is_tiled)
    return division.tile;
  const int64_t finest = std::lcm(std::max<int64_t>(division.least_step, 1), unit);
  const auto times = static_cast<uint64_t>(std::max<int64_t>(depth / 8 / finest, 1));
  return finest * static_cast<int64_t>(std::bit_floor(times));
}

int64_t Ruler::steps_in_depth() const { return ceil_div(depth, step()); }

int64_t Ruler::allowed(int64_t size) const {
  return std::clamp(ceil_div(size, unit) * unit, least, most);
}

int64_t Ruler::size(int64_t steps, Edge edge, std::mt19937& random) const {
  return allowed(steps * step() + remainder(step(), edge, random));
}

std::vector<Ruler> make_rulers(const Request& request, const Survey& survey) {
  const formula::Signature& signature = request.signature();
  std::vector<Ruler> rulers;
  for (const formula::Size& size : signature.sizes) {
    const Division& division = survey.indices[rulers.size()];
    rulers.push_back({.division = division,
                      .is_tiled = division.tile != 0 && !is_summed(signature, size.name),
                      .unit = size.multiple_of,
                      .depth = guess_depth(division, survey.has_graph)});
  }
  align_rows(signature, rulers);
  for (size_t i = 0; i < rulers.size(); ++i) {
    Ruler& ruler = rulers[i];
    ruler.least = request.sizes()[i].value_or(ruler.unit);
    ruler.most =
        request.sizes()[i].value_or(std::max(INT32_MAX / ruler.unit, int64_t{1}) * ruler.unit);
  }
  fit_given_strides(request, rulers);
  return rulers;
}

Sizes fitted(const formula::Signature& signature, const std::vector<Ruler>& rulers, Sizes sizes,
             Budget budget, const std::function<bool(size_t)>& matters) {
  // What the given sizes cost by themselves is no reason to leave the others without a loop.
  constexpr double leeway = 4;
  Sizes least(sizes.size());
  std::ranges::transform(rulers, least.begin(), &Ruler::least);
  budget.elements = std::max(budget.elements, leeway * largest_tensor(signature, least));
  budget.terms = std::max(budget.terms, largest_tensor(signature, least) * unseen_depth);
  const double padded_terms =
      leeway * std::max(budget.terms, cost_in_terms(signature, in_whole_tiles(rulers, least)));
  while (count_tiles(rulers, sizes) > budget.tiles ||
         largest_tensor(signature, sizes) > budget.elements ||
         cost_in_terms(signature, sizes) > budget.terms ||
         cost_in_terms(signature, in_whole_tiles(rulers, sizes)) > padded_terms) {
    std::optional<size_t> chosen;
    std::pair<bool, double> worst;
    for (size_t i = 0; i < sizes.size(); ++i) {
      const double ratio = static_cast<double>(sizes[i]) / static_cast<double>(scale_of(rulers[i]));
      if (const std::pair excess(!matters(i) && ratio > 2, ratio);
          halved(rulers[i], sizes[i]) < sizes[i] && excess > worst) {
        chosen = i;
        worst = excess;
      }
    }
    if (!chosen)
      break;
    sizes[*chosen] = halved(rulers[*chosen], sizes[*chosen]);
  }
  return sizes;
}

} // namespace wavesmith::host
