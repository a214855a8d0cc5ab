// A fixed series of calls, measured out in the kernel's own tiles and steps, reaches what most
// kernels branch on. Where the runner reports coverage, random calls follow for as long as they
// reach new code, and then calls that bring each comparison to a tie.
#include "host/check/search.hpp"

#include "host/check/sizes.hpp"
#include "host/check/ties.hpp"
#include "host/check/timer.hpp"
#include "host/check/usage.hpp"

#include <wavesmith/draft/evaluate.hpp>
#include <wavesmith/rewire.hpp>

#include <numeric>

namespace wavesmith::host {
namespace {

constexpr Budget small{.tiles = 64, .elements = 0x1p22, .terms = 0x1p29};
/// For a grid that stops growing, and for the sizes that a kernel is meant for.
constexpr Budget large{.tiles = 0x1p14, .elements = 0x1p24, .terms = 0x1p32};
/// Given sizes can make each call dear. The search ends once it has spent this many terms.
constexpr double max_work = 0x1p35;

constexpr int64_t first_depth = 16;
constexpr int64_t max_depth = 1 << 17;
constexpr int64_t max_steps = 64;
constexpr int64_t long_row_of_tiles = 9; ///< past two bands of 4, or one of 8
constexpr int patience = 8;
constexpr int max_random_calls = 48;
constexpr int max_tie_calls = 96;

constexpr int64_t max_far_rows = 4096;
constexpr double max_far_bytes = 0x1p44;
/// Over 4 GiB, and with busy low bits, so that some sums of its multiples carry.
constexpr int64_t far_row_bytes = 0x1'3c6e'f372;
/// Just under 4 GiB, so that nearly all do.
constexpr int64_t carrying_row_bytes = 0xffff'0000;
/// Even halved, and in the widest elements, this stride does not fit 32 bits.
constexpr int64_t beyond_32_bits = int64_t{1} << 36;

constexpr std::array ragged_edges{Edge::Vectors, Edge::Odd, Edge::Any, Edge::AllButOne, Edge::One};
constexpr std::array paddings{Padding{}, Padding{.odd = true},
                              Padding{.odd = true, .shifted = true}};

/// Whether rows that lie far apart are few enough to be cheap, and the process can map them.
bool has_room(const Problem& problem) {
  int64_t rows = 0;
  double bytes = 0;
  for (const Layout& layout : problem.tensors)
    if (layout.has_memory() && layout.outer_rank() != 0) {
      rows += layout.row_count();
      bytes += static_cast<double>(layout.bytes(layout.strides[0])) * layout.sizes[0];
    }
  if (rows > max_far_rows || bytes > max_far_bytes)
    return false;
  try {
    const Pages with_copies(2 * bytes + 0x1p30, Pages::Use::Sparse);
    return true;
  } catch (const Error&) {
    return false;
  }
}

struct Call {
  Sizes sizes;
  Padding padding;
  std::vector<std::string> zeros;
  Numbers numbers = Numbers::Whole;
  std::optional<size_t> only_far; ///< the one tensor that `padding.row_bytes` is for
  bool starts_late = false;       ///< tensors start just below a multiple of the widest access
};

Problem laid_out(const Problem& plain, const Call& call) {
  Problem problem = padded(plain, call.padding);
  const Problem near = padded(plain, {.odd = call.padding.odd});
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    Layout& layout = problem.tensors[i];
    if (call.only_far && layout.home != call.only_far)
      layout.strides = near.tensors[i].strides;
    if (call.starts_late && layout.has_memory() && !layout.has_given_offset) {
      const int64_t align = layout.tensor.align;
      layout.offset =
          granule(layout.tensor, std::max(align, vector_bytes)) - granule(layout.tensor, align);
    }
  }
  return problem;
}

/// Nothing unless the condition depends on that size. Any others count as 1.
std::optional<int64_t> least_meeting(Expr condition, const std::string& size) {
  std::set<int64_t> candidates;
  BottomUp([&](Expr node) {
    if (const std::optional<int64_t> bound = node.type() == WS_I64 ? node.constant() : std::nullopt)
      candidates.insert({*bound, *bound + 1});
    return node;
  })(condition);
  Parameters values;
  for (const Coord parameter : references(condition))
    values[parameter.name()] = {.integer = 1};
  for (const int64_t candidate : values.contains(size) ? candidates : std::set<int64_t>()) {
    values[size] = {.integer = candidate};
    if (candidate > 0 && evaluate(condition, [&](Coord parameter) {
                           return values.at(parameter.name());
                         }).integer != 0)
      return candidate;
  }
  return std::nullopt;
}

class Search {
public:
  Search(const Request& request, Checker& checker)
      : request_(request), checker_(checker),
        survey_(survey(checker.program(), request.signature())),
        rulers_(make_rulers(request, survey_)), ties_(all_open()), random_(request.flags().seed) {}

  void run(const std::optional<Sizes>& use) {
    const Problem least = at(sizes_by([](size_t) { return 1; }));
    probe_device(least, checker_.program());
    // A device would have to hold the gaps, and 32 bits for a stride mean that no caller has any.
    can_go_far_ = !has_switch(checker_.program().runner, time_option) &&
                  can_launch(padded(least, {.row_bytes = beyond_32_bits}), launcher());
    for (const size_t index : open(false))
      find_depth(index);
    const Problem main = at(sizes_of({1, Edge::Vectors}, 1, Edge::Vectors));
    checker_.check_described(main);
    checker_.check_further(main);
    try_ends();
    try_short_sums();
    try_steps();
    try_grids();
    try_variants();
    try_far_rows();
    try_each_far();
    if (use)
      try_use(*use);
    try_at_random();
    try_ties();
  }

  /// Of the call in hand.
  const std::string& current() const { return current_; }

private:
  struct Extent {
    int64_t steps;
    Edge edge;
  };

  const Launcher& launcher() const { return checker_.program().launcher; }
  const Coverage& coverage() const { return checker_.verdict().coverage; }
  bool goes_on() const { return checker_.verdict().ok() && work_ < max_work; }
  template <class Items> auto draw(const Items& items) { return items[random_() % items.size()]; }

  std::vector<size_t> open(bool tiled) const {
    std::vector<size_t> indices;
    for (size_t i = rulers_.size(); i-- > 0;)
      if (rulers_[i].is_open() && rulers_[i].is_tiled == tiled)
        indices.push_back(i);
    return indices;
  }

  std::vector<size_t> all_open() const {
    std::vector<size_t> indices = open(true);
    std::ranges::copy(open(false), std::back_inserter(indices));
    return indices;
  }

  Sizes sizes_by(const std::function<int64_t(size_t)>& wanted, std::optional<size_t> matters = {},
                 Budget budget = small) const {
    Sizes sizes(rulers_.size());
    for (size_t i = 0; i < sizes.size(); ++i)
      sizes[i] = rulers_[i].allowed(wanted(i));
    const formula::Signature& signature = request_.signature();
    const auto is_wanted = [&](size_t i) { return i == matters; };
    sizes = fitted(signature, rulers_, sizes, budget, is_wanted);
    // A declared shape ends about where its subscripts do, so that most are inside and a few not.
    int64_t mixed = std::reduce(sizes.begin(), sizes.end());
    for (size_t i = 0; i < sizes.size(); ++i)
      if (const std::optional<int64_t> reached =
              size_reached(signature, sizes, signature.sizes[i].name);
          reached && !is_wanted(i))
        sizes[i] = rulers_[i].allowed(*reached - 2 + mixed++ % 4);
    return fitted(signature, rulers_, sizes, budget, is_wanted);
  }

  /// So many tiles along each tiled index, and this share of its depth along each other.
  int64_t size_of(size_t index, Extent tiles, double depth, Edge edge) {
    const Ruler& ruler = rulers_[index];
    if (ruler.is_tiled)
      return ruler.size(tiles.steps, tiles.edge, random_);
    return ruler.size(std::llround(std::ceil(depth * ruler.steps_in_depth())), edge, random_);
  }
  Sizes sizes_of(Extent tiles, double depth, Edge edge) {
    return sizes_by([&](size_t i) { return size_of(i, tiles, depth, edge); });
  }
  /// One index has this size, and the other loops are short.
  Sizes sizes_with(size_t index, int64_t size, Extent tiles, Budget budget = small) {
    return sizes_by(
        [&](size_t i) { return i == index ? size : size_of(i, tiles, 0.1, Edge::Exact); }, index,
        budget);
  }

  Problem at(const Sizes& sizes) {
    Problem problem = request_.at(sizes);
    current_ = sizes_text(problem);
    return problem;
  }

  double cost_of(const Sizes& sizes) const { return cost_of_trial(request_.signature(), sizes); }

  /// One trial on random data, or null if the call cannot be made.
  const Outcome* make(const Call& call) {
    if (!goes_on())
      return nullptr;
    Problem problem = laid_out(with_random_inputs(at(call.sizes)), call);
    if (!can_launch(problem, launcher()) ||
        (call.padding.row_bytes != 0 && (!can_go_far_ || !has_room(problem))))
      return nullptr;
    work_ += cost_of(call.sizes);
    problem.seed += checker_.verdict().trials.size();
    checker_.check(zeroed_setup(std::move(problem), call.zeros, call.numbers));
    return &checker_.verdict().trials.back();
  }

  /// In a tile that is mostly masked, one mask hides what a tie in another does.
  bool fills_a_tile(const Sizes& sizes) const {
    return std::ranges::all_of(open(true),
                               [&](size_t i) { return sizes[i] + 1 >= rulers_[i].step(); });
  }

  /// Says whether it reached new code.
  bool attempt(const Call& call) {
    const Outcome* outcome = make(call);
    if (outcome != nullptr && fills_a_tile(call.sizes)) {
      ties_.add_start(outcome->result.reported("coverage"), starts_.size(), cost_of(call.sizes));
      starts_.push_back(call);
    }
    return outcome != nullptr && outcome->is_new;
  }
  bool attempt(const Sizes& sizes, Padding padding, const std::vector<std::string>& zeros = {},
               Numbers numbers = Numbers::Whole) {
    return attempt({sizes, padding, zeros, numbers});
  }

  std::vector<std::string> factors() const { return open_factors(request_.unsized()); }

  /// A scalar at zero has arms of its own, which branch on sizes and strides again.
  void attempt_with_each_zero(const Sizes& sizes, Padding padding) {
    attempt(sizes, padding);
    for (const std::string& factor : factors())
      attempt(sizes, padding, {factor}, Numbers::Real);
  }

  /// Without a graph, only running the code shows how deep its loop must be. The size doubles until
  /// the main loop has repeated and nothing more is gained.
  void find_depth(size_t index) {
    Ruler& ruler = rulers_[index];
    if (survey_.has_graph)
      return;
    const int64_t start = std::max({ruler.division.least_step, ruler.unit, first_depth});
    const int64_t reach = max_steps * std::max(ruler.division.whole_step, max_steps);
    const int64_t end = std::min(reach * std::min(survey_.least_workgroups, max_steps), max_depth);
    int64_t last_gain = start;
    for (int64_t size = start; size <= end && goes_on(); size *= 2) {
      const bool gained = attempt(sizes_with(index, size, {1, Edge::Exact}), {});
      if (!coverage().is_known())
        return;
      if (gained)
        last_gain = size;
      else if (coverage().main_loop().value_or(Coverage::Turns::Several) ==
               Coverage::Turns::Several)
        break;
    }
    ruler.depth = std::max(last_gain * 3 / 2, 2 * ruler.division.tile);
  }

  /// Ends that cut a vector, ends that cut nothing, and sizes below one tile and one step.
  void try_ends() {
    const Sizes odd = sizes_of({1, Edge::Odd}, 0.2, Edge::Odd);
    attempt_with_each_zero(odd, {.odd = true, .shifted = true});
    attempt_with_each_zero(sizes_of({1, Edge::Exact}, 1, Edge::Exact), {});
    const Sizes least = sizes_by([](size_t) { return 1; });
    attempt(least, {});
    attempt({.sizes = sizes_of({0, Edge::AllButOne}, 0, Edge::AllButOne),
             .padding = {.odd = true},
             .starts_late = true});
    attempt(sizes_of({0, Edge::Odd}, 0.5, Edge::Odd), {}, {}, Numbers::Real);
    for (const size_t index : open(false))
      if (rulers_[index].division.can_be_zero) {
        Sizes empty = sizes_of({0, Edge::Any}, 0, Edge::Any);
        empty[index] = 0;
        attempt(empty, {});
      }
  }

  /// A sum that is shorter than a vector may have code of its own, which whole tiles must run too.
  void try_short_sums() {
    for (const size_t index : open(false))
      for (const int64_t size : {1, 2, 7})
        attempt(sizes_with(index, size, {0, Edge::AllButOne}), {});
  }

  /// Each number of steps up to the depth, which takes every way into and out of an unrolled loop,
  /// and then a depth that wraps any ring of buffers.
  void try_steps() {
    for (const size_t index : open(false)) {
      const Ruler& ruler = rulers_[index];
      const int64_t depth = ruler.steps_in_depth();
      const bool has_loop = ruler.division.depth != 0 || !survey_.has_graph;
      for (int64_t steps = 0; steps < depth && has_loop; ++steps) {
        const Edge edge = steps % 3 == 2 ? Edge::Exact : ragged_edges[steps % 3];
        attempt(sizes_with(index, ruler.size(steps, edge, random_), {0, draw(ragged_edges)}),
                paddings[steps % 4 == 3 ? 1 : 0]);
      }
      attempt(sizes_with(index, ruler.size(3 * depth, Edge::Any, random_), {0, Edge::AllButOne}),
              {});
    }
  }

  /// Tile orders cut the grid into bands, and deal workgroups out to chiplets.
  void try_grids() {
    const std::vector<size_t> tiled = open(true);
    for (const size_t index : tiled) {
      const Ruler& ruler = rulers_[index];
      attempt(sizes_with(index, ruler.size(long_row_of_tiles, Edge::One, random_), {1, Edge::One}),
              {});
      // Where the grid stops growing, a loop must take over.
      if (const int64_t beyond = std::max(2 * ruler.division.full_grid, ruler.division.depth);
          beyond > long_row_of_tiles * ruler.step())
        attempt(sizes_with(index, beyond + 1, {0, Edge::One}, {1024, large.elements, small.terms}),
                {});
    }
    if (!tiled.empty())
      attempt(sizes_with(tiled[0], 4 * rulers_[tiled[0]].step(), {3, Edge::Exact}), {});
  }

  /// Each launch with a condition gets the least size that meets it, with short and long sums.
  void try_variants() {
    for (const Expr condition : launcher().conditions())
      for (const size_t index : open(true))
        if (const auto size = least_meeting(condition, request_.signature().sizes[index].name))
          try_variant(index, *size);
  }

  void try_variant(size_t index, int64_t size) {
    const auto call = [&](Extent tiles, double depth, Edge edge) {
      const auto wanted = [&](size_t i) {
        return i == index ? size : size_of(i, tiles, depth, edge);
      };
      attempt(sizes_by(wanted, index, large), {});
    };
    call({1, Edge::Vectors}, 0.1, Edge::Exact);
    call({1, Edge::Odd}, 0.2, Edge::Odd);
    call({0, Edge::Vectors}, 3, Edge::Vectors);
  }

  /// Offsets that pass 32 bits within a tile, and then a stride that passes them by itself.
  void try_far_rows() {
    const Padding far{.row_bytes = far_row_bytes};
    attempt_with_each_zero(sizes_of({0, Edge::AllButOne}, 0.4, Edge::Odd), far);
    attempt_with_each_zero(sizes_of({0, Edge::AllButOne}, 0.2, Edge::Odd),
                           {.row_bytes = carrying_row_bytes});
    attempt(sizes_of({1, Edge::Vectors}, 0.3, Edge::Vectors), {.row_bytes = far.row_bytes / 2});
    attempt(sizes_by([](size_t) { return 3; }), {.row_bytes = beyond_32_bits / 2});
  }

  /// A guard on one tensor's stride hides a faulty guard on another's.
  void try_each_far() {
    const std::vector<Layout>& tensors = request_.unsized().tensors;
    for (size_t i = 0; i < tensors.size(); ++i)
      if (tensors[i].home == i && tensors[i].tensor.indices.size() > 1)
        attempt({.sizes = sizes_of({0, Edge::Vectors}, 0.4, Edge::Exact),
                 .padding = {.row_bytes = far_row_bytes / 2},
                 .only_far = i});
  }

  /// The whole depth on as much of the grid as the budget allows, and the whole grid on a short
  /// sum.
  void try_use(const Sizes& use) {
    Sizes deep(use.size());
    for (size_t i = 0; i < use.size(); ++i)
      deep[i] = rulers_[i].allowed(use[i]);
    deep = fitted(request_.signature(), rulers_, deep, large,
                  [&](size_t i) { return !rulers_[i].is_tiled; });
    work_ = 0;
    attempt(deep, {});
    const auto wide = [&](size_t i) {
      return rulers_[i].is_tiled ? use[i] : size_of(i, {}, 0.1, Edge::Exact);
    };
    if (deep != use)
      attempt(sizes_by(wide, {}, {large.tiles, large.elements, 2 * large.terms}), {});
  }

  void try_at_random() {
    for (int calls = 0, idle = 0; calls < max_random_calls && idle < patience; ++calls) {
      if (!coverage().is_known() || coverage().is_complete())
        return;
      const Sizes sizes = sizes_by([&](size_t i) {
        const Edge edge = random_() % 4 == 0 ? Edge::Exact : draw(ragged_edges);
        const Extent tiles{edge == Edge::Exact || random_() % 4 == 0 ? 1 : 0, edge};
        return size_of(i, tiles, static_cast<double>(random_() % 9) / 8, edge);
      });
      Padding padding = draw(paddings);
      if (can_go_far_ && random_() % 3 == 0)
        padding.row_bytes = int64_t{1} << (20 + random_() % 13);
      std::vector<std::string> zeros = factors();
      std::erase_if(zeros, [&](const std::string&) { return random_() % 3 != 0; });
      idle = attempt(sizes, padding, zeros) ? 0 : idle + 1;
    }
  }

  void try_ties() {
    for (int calls = 0; calls < max_tie_calls && goes_on();) {
      const std::optional<Ties::Move> move = ties_.next();
      if (!move)
        return;
      Call call = starts_[move->call];
      const Ruler& ruler = rulers_[move->index];
      const int64_t wanted = call.sizes[move->index] + move->shift;
      if (wanted < ruler.least || wanted > ruler.most)
        continue;
      call.sizes[move->index] = ruler.allowed(move->shift < 0 ? wanted - ruler.unit + 1 : wanted);
      if (const Outcome* outcome = make(call))
        ties_.add_result(outcome->result.reported("coverage"));
      ++calls;
    }
  }

  const Request& request_;
  Checker& checker_;
  Survey survey_;
  std::vector<Ruler> rulers_;
  Ties ties_;
  std::vector<Call> starts_; ///< those that `ties_` knows, by their numbers
  std::mt19937 random_;
  bool can_go_far_ = false;
  double work_ = 0;
  std::string current_;
};

} // namespace

Verdict check_kernel(const Request& request, const Program& program, const CheckOptions& options) {
  Checker checker(program, options.guard);
  if (request.has_all_sizes()) {
    const Problem problem = request.problem();
    probe_device(problem, program);
    checker.check_described(problem);
    checker.check_further(problem);
    return checker.take_verdict();
  }
  Search search(request, checker);
  try {
    search.run(options.use);
  } catch (const Error& error) {
    if (checker.verdict().trials.empty())
      throw;
    throw Error(error.failure(), fmt::format("at --size {}: {}", search.current(), error.what()));
  }
  return checker.take_verdict();
}

} // namespace wavesmith::host
