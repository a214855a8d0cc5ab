// The tiling of a kernel that reduces outside the matrix unit. Along each axis, some lanes lie side
// by side, each with one vector, and that pattern repeats for some rounds. "Rows" are the axes that
// the results keep, and "columns" those that the reductions run over.
#include "choice.hpp"

#include <fmt/format.h>

#include <bit>

namespace wavesmith::tiling {

namespace {

constexpr int64_t usual_threads = 256;
constexpr int64_t usual_rounds = 4;    ///< of the widest access: enough to keep memory busy
constexpr int64_t usual_length = 8192; ///< of the longest row that registers hold, if none is given
constexpr int64_t lanes_on_a_line = 8; ///< with fewer, an access takes only part of a cache line
constexpr int64_t lanes_across = 32; ///< along rows that are contiguous, if columns need lanes too
constexpr int64_t short_axis = 1 << 14; ///< beyond this, a ragged end costs next to nothing
constexpr int64_t spare_bytes = 96 * 4; ///< for loaded values, in each lane

struct Spread {
  Coord axis;
  bool is_column;
  std::optional<int64_t> size;
  int64_t vector = 1;
  int64_t lanes = 1;
  int64_t rounds = 1;

  int64_t tile() const { return vector * lanes * rounds; }
  /// How many times `count` positions go into the axis, if that is known.
  int64_t times(int64_t count, int64_t unknown) const {
    return size ? std::max<int64_t>(ceil_div(*size, count), 1) : unknown;
  }
};

class Chooser {
public:
  Chooser(Op kernel, int64_t shrink)
      : graph_(kernel.context()), target_(graph_), kernel_(kernel), shrink_(shrink) {
    const Axes columns = Reduction(kernel.descendants("Reduce").front()).over;
    const Axes order = memory_order({kernel}, space_of(kernel));
    for (const Coord axis : std::views::reverse(order))
      if (axis.get("share") && !is_in(columns, axis))
        has_shares_ = true;
      else
        axes_.push_back({axis, is_in(columns, axis), expected_size(axis)});
    for (const Op op : kernel.descendants())
      if (is_global_access(op) && overlap(axes_of(op.connection("tile")), columns))
        accesses_.push_back(op);
  }

  void run(const Wishes& wishes) {
    const bool is_given = !wishes.tile.empty();
    if (is_given) {
      take_given(wishes.tile, wishes.waves.empty() ? Sizes{2, 2} : wishes.waves);
    } else {
      choose_vector();
      share_lanes();
      choose_rounds();
      kernel_.set("can_shrink",
                  elements() > least_vector(kernel_) || threads() > target_.wave_size());
    }
    const bool is_resident = rereads_rows() && (is_given || keep_rows());
    for (Spread& spread : axes_)
      spread.rounds = ceil_div(spread.rounds, least_rounds(spread)) * least_rounds(spread);
    record(is_resident, is_given);
  }

private:
  template <class Number> int64_t product(const Number& number) const {
    int64_t all = 1;
    for (const Spread& spread : axes_)
      all = std::min<int64_t>(all * std::invoke(number, spread), INT32_MAX);
    return all;
  }
  int64_t count_columns() const { return std::ranges::count(axes_, true, &Spread::is_column); }
  int64_t threads() const { return product(&Spread::lanes); }
  int64_t elements() const { return product(&Spread::vector) * product(&Spread::rounds); }

  /// That make whole blocks.
  int64_t least_rounds(const Spread& spread) const {
    const int64_t block = block_along({kernel_}, spread.axis);
    return block / std::gcd(block, spread.vector * spread.lanes);
  }

  /// Whether the rows alone make this many workgroups for each compute unit, at the lanes and
  /// rounds that they have so far. They are taken to if their number is not known.
  bool fills_device(int64_t per_unit) const {
    // Work is shared out only where rows are few.
    const bool are_few = std::ranges::any_of(
        axes_, [](const Spread& one) { return one.is_column && one.axis.get("few_rows"); });
    return product([&](const Spread& one) {
             return one.is_column ? 1 : one.times(one.tile(), are_few ? 1 : INT32_MAX);
           }) >= per_unit * target_["compute_units"].integer_or(1);
  }

  /// Whether the terms are gone through more than once.
  bool rereads_rows() const {
    const std::vector<Op> ops = kernel_.body().ops();
    return !of_kind(accesses_, "StoreTiled").empty() || std::ranges::any_of(ops, [&](Op op) {
      return op.is("Reduce") && of_kind(slice_of(ops, {op}), "Reduce").size() > 1;
    });
  }

  /// Whether no tensor has an element for each term, so that more rows need few more loads.
  bool reuses_loads() const {
    return std::ranges::none_of(accesses_, [&](Op access) {
      return axes_of(access.connection("tile")).size() >= axes_.size();
    });
  }

  /// The most elements for which each lane has room.
  int64_t room() const {
    int64_t bits = 0;
    for (const Op load : of_kind(accesses_, "LoadTiled"))
      bits += std::max(bit_size(load.connection("tile").type()), 16);
    return std::max<int64_t>(spare_bytes * 8 / std::max<int64_t>(bits, 32) >> shrink_, 1);
  }

  /// Accesses of the widest of the largest tensors fill their lines in one instruction.
  void choose_vector() {
    Spread& inner = axes_.front();
    std::pair<size_t, int> largest{0, 0};
    for (const Op access : accesses_)
      if (const Coord tile = access.connection("tile"); contiguous_axis(access) == inner.axis)
        if (const std::pair own{axes_of(tile).size(), bit_size(tile.type())}; own > largest) {
          largest = own;
          inner.vector = widest_vector(graph_, "global", tile.type());
        }
    if (inner.size && *inner.size <= short_axis)
      inner.vector = std::gcd(inner.vector, *inner.size);
    while (inner.vector > room())
      inner.vector /= 2;
    inner.vector = std::max(inner.vector, least_vector(kernel_));
  }

  /// The most lanes, up to `most`, that leave little of a row axis's last tile empty.
  static int64_t lanes_for_rows(const Spread& rows, int64_t most) {
    const int64_t vectors = rows.times(rows.vector, most);
    int64_t lanes = std::min(most, power_of_two_from(vectors));
    while (lanes > lanes_on_a_line && 8 * ceil_div(vectors, lanes) * lanes > 9 * vectors)
      lanes /= 2;
    return lanes;
  }

  /// Fewer lanes with more rounds each have less to exchange.
  static int64_t lanes_for_columns(const Spread& columns, int64_t most, int64_t rounds) {
    const int64_t vectors = columns.times(columns.vector, most * rounds);
    return std::min({most, power_of_two_from(vectors),
                     std::max(power_of_two_from(ceil_div(vectors, rounds)), lanes_on_a_line)});
  }

  void share_lanes() {
    const int64_t wave = target_.wave_size();
    const int64_t all = std::max(usual_threads >> std::max<int64_t>(shrink_ - 2, 0), wave);
    const auto give_to_rows = [&](int64_t most) {
      for (Spread& rows : axes_)
        if (!rows.is_column && rows.lanes == 1)
          rows.lanes = lanes_for_rows(rows, most / threads());
    };
    Spread& inner = axes_.front();
    if (!inner.is_column) {
      // Of three rows or more, the innermost is seldom long. Two that share loads want a square.
      if (!inner.size && std::ssize(axes_) - count_columns() > (reuses_loads() ? 1 : 2))
        inner.lanes = lanes_across;
      give_to_rows(all);
      if (has_shares_ || !fills_device(4) || (!inner.size && axes_.size() == 2)) {
        for (Spread& spread : axes_)
          spread.lanes = 1;
        inner.lanes = lanes_for_rows(inner, lanes_across);
      }
    }
    // Of several columns of unknown length, none may be long.
    if (inner.is_column && !inner.size && count_columns() > 1)
      inner.lanes = lanes_across;
    const int64_t rounds = fills_device(16) ? usual_rounds : 1;
    const int64_t few_lanes = accesses_.size() > 1 ? lanes_on_a_line / 2 : wave / 2;
    const int64_t for_columns = reuses_loads() && fills_device(16) ? few_lanes : all;
    for (Spread& columns : axes_)
      if (columns.is_column && columns.lanes == 1)
        columns.lanes = lanes_for_columns(columns, std::max<int64_t>(for_columns / threads(), 1),
                                          &columns == &inner ? rounds : 1);
    give_to_rows(all);
    if (threads() < wave)
      axes_.back().lanes *= wave / threads();
  }

  void choose_rounds() {
    const int64_t most =
        std::min(room(), std::max<int64_t>(usual_rounds * axes_.front().vector, 16));
    if (reuses_loads())
      for (Spread& rows : axes_)
        while (!rows.is_column && rows.rounds < usual_rounds && rows.times(rows.tile(), 2) > 1 &&
               2 * elements() <= usual_rounds * room() && fills_device(4))
          rows.rounds *= 2;
    for (const bool is_column : {true, false})
      for (Spread& spread : axes_) {
        const bool may_be_short = &spread == axes_.data() &&
                                  (count_columns() > 1 || (!has_shares_ && spread.vector >= 8));
        const int64_t unknown = is_column && !may_be_short ? 2 : 1;
        while (spread.is_column == is_column && 2 * elements() <= most &&
               spread.times(spread.tile(), has_shares_ || spread.rounds == 1 ? unknown : 1) > 1 &&
               (is_column || fills_device(16)))
          spread.rounds *= 2;
        spread.rounds =
            std::min(spread.rounds, spread.times(spread.vector * spread.lanes, spread.rounds));
      }
  }

  /// Gives the columns the rounds, and if need be the lanes, to hold whole rows. Returns whether
  /// there is room for that.
  bool keep_rows() {
    const std::vector<Spread> stepped = axes_;
    Spread& first = *std::ranges::find(axes_, true, &Spread::is_column);
    const bool is_known = std::ranges::all_of(
        axes_, [](const Spread& spread) { return spread.size || !spread.is_column; });
    const int64_t most_threads = target_["max_waves"].integer() * target_.wave_size();
    const int64_t most = std::min<int64_t>(room(), 32);
    while (is_known || (&first == axes_.data() && count_columns() == 1)) {
      for (Spread& spread : axes_)
        spread.rounds =
            !spread.is_column
                ? spread.rounds
                : spread.times(spread.vector * spread.lanes,
                               std::min(usual_length / spread.lanes, most) / spread.vector);
      if (elements() <= most && first.rounds > 0)
        return true;
      if (2 * threads() > most_threads || shrink_ > 0)
        break;
      first.lanes *= 2;
    }
    axes_ = stepped;
    return false;
  }

  void take_given(const Sizes& tile, const Sizes& waves) {
    set_waves(kernel_, waves);
    choose_vector();
    const int64_t all = threads_of(kernel_);
    std::array<bool, 2> is_taken{};
    for (Spread& spread : axes_) {
      const size_t side = spread.is_column ? 1 : 0;
      const int64_t size = std::exchange(is_taken.at(side), true) ? 1 : tile[side];
      spread.vector = std::gcd(spread.vector, std::max<int64_t>(tile[0] * tile[1] / all, 1));
      spread.vector = std::gcd(spread.vector, size);
      spread.lanes = std::gcd(size / spread.vector, all / threads());
      spread.rounds = size / spread.vector / spread.lanes;
    }
    if (threads() != all || !std::has_single_bit(static_cast<uint64_t>(all)) ||
        (!is_taken[0] && tile[0] != 1))
      refuse("ChooseTiling.tile = {} must be results by terms, and give equally many to each of "
             "the {} lanes, which must be a power of two",
             show(tile), all);
    check_registers(graph_, tile, waves, tile[0] * tile[1] * 4);
  }

  void record(bool is_resident, bool is_given) const {
    kernel_.set("waves", threads() / target_.wave_size());
    std::vector<std::string> sides;
    int64_t step = 1;
    for (const Spread& spread : axes_) {
      const Coord axis = spread.axis;
      if (spread.tile() > 1) {
        axis.set("tile", spread.tile()).set("lanes", spread.lanes).set("lane_step", step);
        axis.set("vector", spread.vector);
        sides.insert(sides.begin(), fmt::format("{} along {}", spread.tile(), axis.name()));
      }
      // Other lengths take a loop, which had better not be what sets the number of registers.
      if (is_resident && spread.is_column) {
        axis.set("resident", spread.tile());
        if (!is_given && spread.tile() > 1)
          axis.set("tile", spread.vector * spread.lanes * least_rounds(spread));
      }
      step *= spread.lanes;
    }
    graph_.remark("tiles of {}, on {} waves{}", fmt::join(sides, " and "),
                  kernel_.get("waves").integer(),
                  is_resident ? "; rows that fit stay in registers" : "");
  }

  Graph graph_;
  Target target_;
  Op kernel_;
  int64_t shrink_;
  bool has_shares_ = false;  ///< of a long reduction: each is for workgroups of its own
  std::vector<Spread> axes_; ///< the innermost in memory first
  std::vector<Op> accesses_; ///< those that have columns
};

} // namespace

void tile_reductions(Op kernel, const Wishes& wishes) {
  Chooser(kernel, wishes.shrink).run(wishes);
}

} // namespace wavesmith::tiling
