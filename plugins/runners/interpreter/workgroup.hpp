// Runs the waves of one workgroup after another, in either wave model.
#pragma once

#include "order.hpp"
#include "site.hpp"

namespace wavesmith::interpreter {

class Workgroup {
public:
  Workgroup(Machine& machine, const Program& program, Cluster& cluster, int rank);
  Workgroup(const Workgroup&) = delete;
  Workgroup& operator=(const Workgroup&) = delete;

  /// For what is known at launch.
  Values evaluate(const Formula& formula) { return waves_.front().frame.evaluate(formula); }
  void start(const std::array<int64_t, 3>& position);
  /// Runs until all waves have ended or wait for a signal. Returns whether any got further.
  bool proceed();
  void finish();

private:
  /// What a wave keeps for each step.
  struct StepState {
    int64_t counter = 0;
    int64_t end = 0;
    int64_t runs = 0;
    uint64_t agreed = 0;
  };

  struct Wave {
    int number;
    Frame frame;
    size_t next = 0;
    bool takes_part = false; ///< it has used LDS or a barrier, so others may count on it
    std::vector<StepState> steps;
    std::map<int32_t, uint32_t> last_batches; ///< of the multiplies that used each tile
  };

  bool has_ended(const Wave& wave) const { return wave.next == code_.size(); }
  bool waits_at_barrier(const Wave& wave) const;
  bool waits_for_signal(const Wave& wave) const;
  bool runs_alone(const Wave& wave) const;
  bool run_alone(Wave& wave);
  void check_tiles(Wave& wave, const Site& here);
  bool run_together();
  void run_collective(size_t instruction);
  bool release_barrier();
  void check_agreement();

  Site site(Wave& wave, const Step& step);
  void advance(Wave& wave);
  void perform(Wave& wave, const Step& step);
  bool enter_loop(Wave& wave, const Step& step);

  Machine& machine_;
  const Program& program_;
  std::array<int64_t, 3> position_{};
  std::vector<std::pair<NodeId, int64_t>> grid_inputs_; ///< with their axes
  SharedState shared_;
  Cluster& cluster_;
  int rank_;
  std::vector<Wave> waves_;
  std::vector<Wave*> turns_;
  std::vector<Instruction> code_;
};

} // namespace wavesmith::interpreter
