// What lasts for a whole run, across its kernels.
#pragma once

#include "tensors.hpp"

#include <wavesmith/graph.hpp>

#include <map>
#include <random>
#include <set>

namespace wavesmith::interpreter {

namespace finding {
inline constexpr std::string_view out_of_bounds = "out_of_bounds";
inline constexpr std::string_view lds_race = "lds_race";
inline constexpr std::string_view uninitialised = "uninitialised";
inline constexpr std::string_view missing_wait = "missing_wait";
inline constexpr std::string_view barrier = "barrier";
inline constexpr std::string_view broken_promise = "broken_promise";
} // namespace finding

class Machine {
public:
  Machine(Graph graph, const ws_run& run);

  std::mt19937_64& random() { return random_; }
  std::vector<Tensor>& tensors() { return tensors_; }
  ws_scalar parameter(Coord parameter) const;

  /// Keeps the first finding of each kind at each operation. `message` is called only for that one.
  template <class Message> void report(std::string_view kind, Op op, const Message& message) {
    if (reported_.emplace(op, kind).second)
      findings_.push_back({{"kind", kind}, {"message", message()}, {"instruction", op.text()}});
  }
  /// Gives the findings and the traffic to the host.
  void publish() const;

  /// Work counts elements, roughly. It is a real number, since products of sizes can be huge.
  void require(Op op, double work) const;
  void spend(Op op, double work) {
    require(op, work);
    work_left_ -= work;
  }

private:
  Graph graph_;
  std::mt19937_64 random_;
  int64_t max_work_;
  double work_left_;
  std::vector<Tensor> tensors_;
  std::map<std::string, ws_scalar> parameters_;
  std::set<std::pair<Op, std::string_view>> reported_;
  std::vector<Fields> findings_;
};

} // namespace wavesmith::interpreter
