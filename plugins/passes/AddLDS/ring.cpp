#include "ring.hpp"

#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/fetching.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/vectors.hpp>

namespace wavesmith::staging {

namespace {

/// A tile's axis across the tensor's rows, and the one along them, which it may lack.
struct Shape {
  explicit Shape(Op load) {
    for (const Coord axis : axes_of(load.connection("tile")))
      (mentions(follow_edges(load.get("index").exprs().back()), axis) ? along : across) = axis;
  }
  int64_t length() const { return along ? along.static_size() : 1; }

  Coord across;
  Coord along;
};

class Ring {
public:
  Ring(Op load, Op loop, int64_t steps)
      : graph_(load.context()), load_(load), loop_(loop), tile_(load.connection("tile")),
        counter_(loop.connection("counter")), name_(load.connection("tensor").name()), shape_(load),
        steps_(steps), rows_(shape_.across.static_size()) {}

  void run() {
    lds_ = graph_.add_coordinate("LDS", name_ + "_ring",
                                 {{"type", tile_.get("type")},
                                  {"size", rows_ * shape_.length()},
                                  {"sized_by", tile_.get("sized_by")}});
    const Expr along = shape_.along ? Expr(shape_.along) : graph_.integer(0);
    const Op read = load_.region()
                        .add("LoadLDSTile", {{"position", shape_.across * shape_.length() + along}})
                        .connect("tile", tile_)
                        .connect("lds", lds_);
    // What the lanes of one row read together stays together.
    constexpr int64_t lanes_in_a_row = 4;
    vector_ = std::gcd(std::gcd(lanes_in_a_row * widest_access(read).width, shape_.length()),
                       widest_vector(graph_, "lds", tile_.type()));
    vector_ = std::max(vector_, group_size(tile_.type()));
    choose_pitch();
    lds_.set("size", steps_ * shape_.length() / vector_ * pitch_);
    read.set("position", position(counter_, shape_.across, along));

    resolve_bounds(loop_);
    Op anchor = loop_;
    while (anchor.predecessors().size() == 1 && is_setup(anchor.predecessors()[0]))
      anchor = anchor.predecessors()[0];
    const auto [first_load, first_store] =
        fetch(loop_.region(), loop_.resolve("begin"), graph_.integer(0), rows_);
    insert_before(anchor, first_load);
    insert_before(anchor, first_store);
    const int64_t share = rows_ / steps_;
    // Ahead of the other loads, since a wait for it is a wait for all before it.
    const Op first = loop_.body().ops().front();
    for (const Op op : fetch(loop_.body(), counter_, counter_ % steps_ * share, share))
      insert_before(first, op);
    replace(load_, {read});
    // After all that fills LDS, so that one barrier serves.
    if (const Op last = of_kind(loop_.body().ops(), "StoreLDSTile").back();
        read.parent() == loop_ && order(read, last) == WS_BEFORE)
      insert_after(last, read);
    graph_.remark("{} is staged in %{}, of {} bytes, {} steps at once", name_, lds_.name(),
                  lds_bytes(lds_), steps_);
  }

private:
  /// The first loads of all rings go out before any is waited for.
  static bool is_setup(Op op) {
    return op.is("StoreLDSTile") ||
           (op.is("Assign") && op.get("value").expr().opcode() == WS_LITERAL);
  }

  /// The rows lie side by side, a vector of each. Padding keeps a row's vectors in different banks.
  void choose_pitch() {
    const int64_t bank_bits = 32 * Target(graph_)["lds"]["banks"].integer();
    const int64_t vectors = steps_ * shape_.length() / vector_;
    const int64_t unit = shape_.along ? vector_ : widest_vector(graph_, "lds", tile_.type());
    pitch_ = rows_ * vector_ + ceil_div(bank_bits / bit_size(tile_.type()), vectors * unit) * unit;
  }

  Expr position(Expr step, Expr row, Expr along) const {
    const Expr vector = step % steps_ * (shape_.length() / vector_) + along / vector_;
    return vector * pitch_ + row * vector_ + along % vector_;
  }

  /// Loads `count` rows for the steps from `first_step` on, and stores them. Spare lanes repeat
  /// what others do.
  std::array<Op, 2> fetch(const Region& region, Expr first_step, Expr first_row,
                          int64_t count) const {
    const Op kernel = enclosing(loop_, "Kernel");
    const int64_t threads = threads_of(kernel);
    const int64_t width = std::gcd(shape_.length(), widest_vector(graph_, "global", tile_.type()));
    const int64_t in_step = shape_.length() / width;
    const int64_t vectors = count * steps_ * in_step;
    const Coord round =
        graph_.add_dimension(name_ + "_round", ceil_div(vectors, threads), "Unroll");
    const Coord element = graph_.add_dimension(name_ + "_element", width, "Unroll");
    const Expr number =
        (round * threads + wave_of(kernel) * lane_of(graph_).size() + lane_of(graph_)) % vectors;
    const Expr row = first_row + number / (in_step * steps_);
    const Expr step = first_step + number / in_step % steps_;
    const Expr along = number % in_step * width + element;

    const Coord staged = graph_.add_coordinate("WaveTile", name_ + "_stage",
                                               {{"type", tile_.get("type")},
                                                {"dims", std::vector{round, element}},
                                                {"sized_by", tile_.get("sized_by")}});
    Substitution place{{shape_.across, row}, {counter_, step}};
    if (shape_.along)
      place.emplace_back(shape_.along, along);
    std::vector<Expr> index = load_.get("index").exprs();
    for (Expr& entry : index)
      entry = with_roots(entry, place);
    const Op load = copy_of(load_, region).connect("tile", staged).set("index", index);
    // Steps past the loop's end may lie past the rows'. For single elements that is the simpler
    // mask.
    if (width == 1)
      load.unset("inside");
    else
      load.set("valid", less(step, loop_.resolve("end")));
    const Op store = region.add("StoreLDSTile", {{"position", position(step, row, along)}})
                         .connect("tile", staged)
                         .connect("lds", lds_);
    if (bit_size(tile_.type()) < 8)
      store.set("width", vector_);
    return {load, store};
  }

  Graph graph_;
  Op load_;
  Op loop_;
  Coord tile_;
  Coord counter_;
  std::string name_;
  Shape shape_;
  int64_t steps_;
  int64_t rows_;
  int64_t vector_ = 1;
  int64_t pitch_ = 0; ///< from one vector of a row to its next
  Coord lds_;
};

} // namespace

int64_t ring_steps(Op load, Op loop) {
  const Shape shape(load);
  const Coord counter = loop.connection("counter");
  const ws_type type = load.connection("tile").type();
  const std::vector<Expr> index = load.get("index").exprs();
  const auto moves_on = [&](Expr entry) { return mentions(follow_edges(entry), counter); };
  if (!shape.across || axes_of(load.connection("tile")).size() != (shape.along ? 2U : 1U) ||
      is_seldom(loop) || load.get("valid") || std::ranges::count_if(index, moves_on) != 1 ||
      without(references(follow_edges(index.back())), {shape.along}) != std::vector{counter} ||
      shape.length() % group_size(type) != 0)
    return 1;
  const int64_t steps = steps_at_once(shape.across.static_size(), bytes_of(type, shape.length()));
  return expected_steps(loop).value_or(steps) < steps ? 1 : steps;
}

void stage_in_ring(Op load, Op loop, int64_t steps) { Ring(load, loop, steps).run(); }

} // namespace wavesmith::staging
