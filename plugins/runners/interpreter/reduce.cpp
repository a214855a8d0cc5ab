// Reduce and Shuffle.
#include "site.hpp"

#include <wavesmith/draft/arithmetic.hpp>

#include <unordered_set>

namespace wavesmith::interpreter {
namespace {

/// Some terms, combined. Floats are kept as doubles, so that a sum is rounded once.
struct Total {
  std::optional<ws_scalar> value;
  Taint taint; ///< in lane 0
};

class Reducer {
public:
  explicit Reducer(const Reduction& reduction)
      : reduction_(reduction), place_(reduction.result),
        working_type_(is_float(place_.type) ? ws_type{WS_F64} : place_.type) {}

  void collect(const Site& site) {
    site.for_each_strip([&](Mask lanes) {
      if (reduction_.spread)
        lanes = not_yet_counted(site, reduction_.spread->term, lanes);
      const Values where = site.evaluate(reduction_.where);
      factors_.clear();
      for (const Formula& factor : reduction_.factors)
        factors_.push_back(site.evaluate(factor));
      const Values goal =
          site.evaluate(reduction_.spread ? reduction_.spread->goal.number
                                          : reduction_.block_start.value_or(place_.position));
      const bool is_raw = !site.step.shared && !reduction_.spread;
      for_each_lane(site.use(goal.taint, lanes, "the place in the tile"), [&](int lane) {
        Total& total =
            totals_[is_raw ? goal.integer(lane) * strip_size + lane : goal.integer(lane)];
        total.taint = total.taint | where.taint.moved(lane, bit(0));
        if (where.integer(lane) != 0)
          add(total, term(lane));
      });
    });
  }

  void deliver(const Site& site) {
    if (reduction_.spread)
      return deliver_to_holders(site);
    if (reduction_.block_start)
      return deliver_to_blocks(site, *reduction_.block_start);
    const int64_t capacity = site.frame.shape(place_.tile).elements * strip_size;
    for (const auto& [index, total] : totals_) {
      if (index < 0 || (!site.step.shared && index >= capacity)) {
        site.report(finding::out_of_bounds, "it touches an element outside its result");
        continue;
      }
      site.grow(place_, static_cast<double>(index) + 1);
      update(site, index, total);
    }
  }

private:
  ws_scalar apply(ws_opcode opcode, ws_scalar a, ws_scalar b) const {
    return apply_scalar(opcode, working_type_, working_type_, {a, b, {}});
  }

  Total term(int lane) const {
    Total product;
    for (const Values& factor : factors_)
      product = {product.value ? apply(WS_MUL, *product.value, factor[lane]) : factor[lane],
                 product.taint | factor.taint.moved(lane, bit(0))};
    return product;
  }

  void add(Total& total, const Total& more) const {
    total.taint = total.taint | more.taint;
    if (more.value)
      total.value = total.value ? apply(reduction_.combine, *total.value, *more.value) : more.value;
  }

  /// Several lanes may hold one point.
  Mask not_yet_counted(const Site& site, const Point& term, Mask lanes) {
    const Values exists = site.evaluate(term.exists);
    const Values number = site.evaluate(term.number);
    Mask first = 0;
    for_each_lane(lanes, [&](int lane) {
      if (exists.integer(lane) != 0 && counted_.insert(number.integer(lane)).second)
        first |= bit(lane);
    });
    return first;
  }

  void deliver_to_holders(const Site& site) {
    std::unordered_set<int64_t> updated;
    site.for_each_strip([&](Mask lanes) {
      const std::optional<int64_t> element = site.element(place_, 1);
      if (!element || !updated.insert(*element).second)
        return;
      const Values exists = site.evaluate(reduction_.spread->holder.exists);
      const Values number = site.evaluate(reduction_.spread->holder.number);
      for_each_lane(lanes, [&](int lane) {
        const auto total = totals_.find(number.integer(lane));
        if (exists.integer(lane) != 0 && total != totals_.end())
          update(site, *element * strip_size + lane, total->second);
      });
    });
  }

  void deliver_to_blocks(const Site& site, const Formula& block_start) {
    site.for_each_strip([&](Mask lanes) {
      const Values start = site.evaluate(block_start);
      const Values own = site.evaluate(place_.position);
      for_each_lane(lanes, [&](int lane) {
        site.grow(place_, static_cast<double>(own.integer(lane)) + 1);
        update(site, own.integer(lane), totals_[start.integer(lane)]);
      });
    });
  }

  void update(const Site& site, int64_t index, Total total) const {
    Tile& tile = site.frame.tile_to_write(place_.tile);
    add(total, {tile.values[index], tile.taint_at(index, bit(0))});
    tile.values[index] =
        convert_scalar(place_.type, working_type_, total.value.value_or(ws_scalar{}));
    tile.set_taint(index, total.taint, 0);
  }

  const Reduction& reduction_;
  const Place& place_;
  ws_type working_type_;
  std::vector<Values> factors_;
  /// By the index into the result's values, or where it is spread, by the point of its axes.
  std::unordered_map<int64_t, Total> totals_;
  std::unordered_set<int64_t> counted_;
};

} // namespace

void execute(std::span<const Site> sites, const Reduction& reduction) {
  Reducer reducer(reduction);
  for (const Site& site : sites)
    reducer.collect(site);
  for (const Site& site : sites)
    reducer.deliver(site);
}

void execute(const Site& site, const Shuffle& shuffle) {
  site.for_each_strip([&](Mask lanes) {
    Lanes<ws_scalar> buffer{};
    const Values source = site.read(shuffle.source, 0, lanes, buffer);
    Lanes<ws_scalar> moved{};
    Taint taint;
    for_each_lane(lanes, [&](int lane) {
      const int other = lane ^ static_cast<int>(shuffle.flip);
      moved[lane] = source[other];
      taint = taint | source.taint.moved(other, bit(lane));
    });
    site.write(shuffle.result, 0, lanes, {moved.data(), 1, taint});
  });
}

} // namespace wavesmith::interpreter
