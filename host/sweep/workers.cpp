// A worker writes messages to its pipe: a tag, a text and a zero byte each.
#include "host/sweep/workers.hpp"

#include "core/pipeline/backtrace.hpp"
#include "host/job/crash.hpp"
#include "host/job/job.hpp"
#include "host/sweep/shortage.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>

namespace wavesmith::host::sweep {
namespace {

using Kind = Ending::Kind;

constexpr char stage_tag = '@';
constexpr char end_mark = '\0';
constexpr int poll_milliseconds = 250;

int pipe_to_leader = -1;

char tag_of(Kind kind) { return static_cast<char>('0' + static_cast<int>(kind)); }

void send(char tag, std::string_view text) {
  for (std::string_view part : {std::string_view(&tag, 1), text, std::string_view(&end_mark, 1)}) {
    while (!part.empty()) {
      const ssize_t sent = write(pipe_to_leader, part.data(), part.size());
      if (sent < 0 && errno != EINTR)
        _exit(1);
      part.remove_prefix(std::max<ssize_t>(sent, 0));
    }
  }
}

[[noreturn]] void end_with(Kind kind, std::string_view text) {
  send(tag_of(kind), text);
  _exit(0);
}

/// A plugin that is denied memory or a file seldom says so before it fails, but errno does.
[[noreturn]] void end_with_fault(const char* message) {
  const std::string_view fault = core::without_frames(message); // the row's `command` shows them
  if (!is_shortage(errno))
    end_with(Kind::Failed, fault);
  static std::array<char, 2048> text;
  fmt::format_to_n(text.data(), text.size() - 1, "{}, after: {}", fault, std::strerror(errno));
  end_with(Kind::Interrupted, text.data());
}

[[noreturn]] void work(const Workers::Task& task, pid_t leader) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != leader)
    _exit(1);
  catch_plugin_deaths([](const char* message, bool is_late) {
    if (is_late)
      end_with(Kind::Late, message);
    end_with_fault(message);
  });
  try {
    errno = 0;
    end_with(Kind::Done, task());
  } catch (const std::exception& thrown) {
    const Error error = as_error(thrown);
    if (error.failure() == WS_REFUSED)
      end_with(Kind::Refused, error.what());
    end_with_fault(error.what());
  }
}

/// For a worker that had no last words.
Ending silent_ending(int status) {
  if (!WIFSIGNALED(status))
    return {Kind::Failed, fmt::format("the worker ended with status {}", WEXITSTATUS(status))};
  const int number = WTERMSIG(status);
  const std::array own_faults{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
  return {std::ranges::count(own_faults, number) != 0 ? Kind::Failed : Kind::Interrupted,
          fmt::format("the worker died: {}", strsignal(number))};
}

} // namespace

void announce_stage(std::string_view stage) { send(stage_tag, stage); }

Workers::~Workers() {
  for (const Worker& worker : running_) {
    kill(worker.process, SIGKILL);
    waitpid(worker.process, nullptr, 0);
    close(worker.pipe);
  }
}

void Workers::start(const Task& task, Finish finish) {
  while (running_.size() >= count_)
    listen();
  std::array<int, 2> ends{};
  const pid_t leader = getpid();
  std::fflush(nullptr);
  const pid_t process = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (process < 0)
    refuse("cannot start a worker: {}; try fewer --jobs", std::strerror(errno));
  if (process == 0) {
    pipe_to_leader = ends[1];
    work(task, leader);
  }
  close(ends[1]);
  running_.push_back({process, ends[0], std::move(finish)});
}

void Workers::wait() {
  while (!running_.empty())
    listen();
}

void Workers::listen() {
  std::vector<pollfd> pipes;
  pipes.reserve(running_.size());
  for (const Worker& worker : running_)
    pipes.push_back({worker.pipe, POLLIN});
  const auto start = std::chrono::steady_clock::now();
  poll(pipes.data(), pipes.size(), poll_milliseconds);
  // A longer wait means that the whole sweep was suspended.
  const double waited = std::min(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), 1.0);
  for (size_t i = pipes.size(); i-- > 0;) {
    Worker& worker = running_[i];
    worker.silent_seconds += waited;
    if (pipes[i].revents != 0) {
      std::array<char, 1 << 16> block; // NOLINT(*-member-init): read() fills it
      const ssize_t count = read(worker.pipe, block.data(), block.size());
      worker.heard.append(block.data(), std::max<ssize_t>(count, 0));
      worker.silent_seconds = 0;
      if (count == 0)
        end(i, false);
    } else if (time_limit_ > 0 && worker.silent_seconds > 2 * time_limit_ + 2) {
      end(i, true);
    }
  }
}

void Workers::end(size_t index, bool is_late) {
  const Worker worker = std::move(running_[index]);
  running_.erase(running_.begin() + static_cast<ptrdiff_t>(index));
  close(worker.pipe);
  if (is_late)
    kill(worker.process, SIGKILL);
  int status = 0;
  waitpid(worker.process, &status, 0);

  Ending ending =
      is_late ? Ending{Kind::Late,
                       fmt::format("the worker overran the time limit of {} s", time_limit_)}
              : silent_ending(status);
  // A message counts only if its zero came too.
  std::istringstream messages(worker.heard.substr(0, worker.heard.rfind(end_mark) + 1));
  for (std::string message; std::getline(messages, message, end_mark);) {
    if (message.starts_with(stage_tag))
      ending.stage = message.substr(1);
    else if (message[0] >= tag_of(Kind::Done) && message[0] <= tag_of(Kind::Interrupted))
      ending = {static_cast<Kind>(message[0] - tag_of(Kind::Done)), message.substr(1),
                ending.stage};
  }
  worker.finish(ending);
}

Ending run_alone(const Workers::Task& task, double time_limit) {
  Ending result{};
  Workers workers(1, time_limit);
  workers.start(task, [&](const Ending& ending) { result = ending; });
  workers.wait();
  return result;
}

size_t usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? CPU_COUNT(&allowed)
             : std::max(std::thread::hardware_concurrency(), 1U);
}

} // namespace wavesmith::host::sweep
