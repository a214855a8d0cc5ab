// Runs tasks in processes of their own, so that a plugin can harm only the task that it serves.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace wavesmith::host::sweep {

/// How a task ended.
struct Ending {
  enum class Kind {
    Done,
    Refused,
    Failed,     ///< by a plugin's error or crash
    Late,       ///< past the time limit
    Interrupted ///< by a kill from outside or a shortage, which say nothing of the task
  };
  Kind kind;
  std::string text;  ///< what the task returned, or else why it did not
  std::string stage; ///< the last that it announced
};

/// In a task: tells the leading process how far it has come, and starts its time afresh.
void announce_stage(std::string_view stage);

class Workers {
public:
  using Task = std::function<std::string()>;
  using Finish = std::function<void(const Ending&)>;

  /// A plugin's TimeLimit stops it after `time_limit`. A task that is deaf to that is killed later.
  Workers(size_t count, double time_limit) : count_(count), time_limit_(time_limit) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Waits for a free place first. `finish` runs in this process, during a later start() or wait().
  void start(const Task& task, Finish finish);
  void wait();

private:
  struct Worker {
    int process;
    int pipe;
    Finish finish;
    std::string heard;
    double silent_seconds = 0;
  };

  void listen();
  void end(size_t index, bool is_late);

  size_t count_;
  double time_limit_;
  std::vector<Worker> running_;
};

/// Runs one task in a worker, and waits for it.
Ending run_alone(const Workers::Task& task, double time_limit);

/// How many cores this process may use, which under a scheduler is fewer than the machine has.
size_t usable_cores();

} // namespace wavesmith::host::sweep
