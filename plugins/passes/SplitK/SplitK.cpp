// Shares long sums between several workgroups, where whole tiles would leave the device idle.
#include "share.hpp"

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/estimate.hpp>
#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr int64_t max_splits = 4096;
constexpr int64_t least_steps = 4; // of a share, where nothing estimates its time

constexpr std::array<ws_option, 1> options{{
    {"splits", WS_OPTION_INTEGER, "0",
     "how many workgroups share each sum; 0 chooses for the sizes that --for-size gives"},
}};

/// How many tiles some axes are expected to make together. 0 if a size is unknown.
int64_t expected_tiles(const std::vector<Coord>& axes) {
  int64_t tiles = 1;
  for (const Coord axis : axes)
    tiles = std::min<int64_t>(
        tiles * ceil_div(expected_size(axis).value_or(0), axis.get("tile").integer_or(1)),
        INT32_MAX);
  return tiles;
}

/// Nothing if the target does not give its speeds.
std::optional<int64_t> fastest_splits(Op contraction) {
  const std::optional<Route> route = chosen_route(contraction);
  if (!route)
    return std::nullopt;
  const SumEstimate estimate(contraction, *route);
  if (!estimate.is_possible())
    return std::nullopt;
  const auto [rows, columns] = rows_and_columns(contraction);
  const auto get = [](Coord axis, const char* key) { return axis.get(key).integer_or(1); };
  return estimate
      .best_plan({get(rows, "tile"), get(columns, "tile"), get(depth_axis(contraction), "tile")},
                 {get(rows, "waves"), get(columns, "waves")}, true)
      .splits;
}

int64_t count_splits(Graph graph, Op contraction) {
  const int64_t given = option_within(graph, "SplitK.splits", 0, max_splits);
  const auto unsplit = [&](std::string_view reason) {
    graph.remark("the sum is not split: {}", reason);
    return 1;
  };
  if (given > 1 && has_invariant(graph))
    refuse("SplitK.splits = {} would make a row's bits depend on the others, which "
           "--invariant forbids",
           given);
  const Op kernel = enclosing(contraction, "Kernel");
  if (!kernel.descendants("Reduce").empty() || Chain::of(kernel))
    return unsplit("its kernel goes on to reduce its results");
  if (std::ranges::any_of(conditions_of_stores({kernel}), has_lookup))
    return unsplit("a tensor decides which of its tiles are needed");
  if (given != 0)
    return given == 1 ? unsplit("SplitK.splits is 1") : given;
  if (has_invariant(graph))
    return unsplit("a row's bits may not depend on the others");
  const int64_t tiles = expected_tiles(axes_of(contraction.connection("accumulator")));
  const int64_t steps = expected_tiles(summed_axes(contraction));
  if (tiles == 0 || steps == 0)
    return unsplit("that takes SplitK.splits, or every size in --for-size");
  const int64_t units = Target(graph)["compute_units"].integer_or(1);
  const int64_t splits =
      fastest_splits(contraction).value_or(std::min(units / tiles, steps / least_steps));
  return splits > 1 ? splits : unsplit("a second kernel would cost more than it saves");
}

/// Without sizes, a user's own number of splits holds until the device is full twice over.
split::Sharing sharing_of(Op contraction, int64_t splits) {
  const int64_t units = Target(Graph(contraction.context()))["compute_units"].integer_or(1);
  const int64_t round = std::max<int64_t>(units, 2);
  const int64_t rest = expected_tiles(axes_of(contraction.connection("accumulator"))) % round;
  return {splits, round, rest > 0 ? std::max(round, rest * splits) : std::max(2 * round, splits)};
}

void split_sums(Graph graph) {
  const std::vector<Op> contractions = graph.ops("TensorContraction");
  if (contractions.empty())
    graph.remark("there is no matrix product to split");
  for (const Op contraction : contractions) {
    if (contraction != contractions_beside(contraction).front())
      continue;
    if (is_for_groups(contraction)) {
      graph.remark(
          "the sum is not split: groups of waves multiply it, unless ChooseTiling.groups is false");
      continue;
    }
    const int64_t splits = count_splits(graph, contraction);
    if (splits < 2)
      continue;
    split::share_last_round(contraction, sharing_of(contraction, splits));
    graph.remark("up to {} workgroups share each sum of the last round, and a second kernel adds "
                 "up their results",
                 splits);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "SplitK", .version = "1.0",
                 .summary = "Shares a long sum between workgroups, and adds up in a second kernel",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "tiling_chosen",
                 .excludes = "tiled", .apply = entry<split_sums>)
