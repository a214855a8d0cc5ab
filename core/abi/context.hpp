// Owns one graph. The host reads and edits it through the same ABI as plugins do.
#pragma once

#include <wavesmith/graph.hpp>

#include <functional>
#include <memory>

namespace wavesmith::core {

struct Store;

/// What passes between the host and plugins, apart from the graph.
struct Exchange {
  Value target;
  Value options; ///< a table with every option of the plugin about to run
  std::vector<std::string> remarks;
  std::vector<std::pair<std::string, Value>> report;
  std::vector<std::pair<std::string, std::string>> files; ///< suffix and bytes
  std::vector<Value> launches;
};

/// How the host treats the plugin that is running.
struct Supervision {
  bool is_foreign = false; ///< it is not shipped, so its faults are explained and its code checked
  bool refuses_misspellings = false; ///< of the attributes that it reads and sets
  bool keeps_lists = false;
  std::function<void(const std::string& remark)> on_remark;
  std::function<Fields(Value sizes)> estimate;
};

class Context {
public:
  Context();
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  Graph graph() const;
  Exchange& exchange() const;
  /// Also ends what was lent to the plugin before.
  void supervise(Supervision supervision) const;
  /// Where the error that a plugin returned with arose.
  std::span<void* const> fault_frames() const;
  /// Grows with every edit that changes the graph.
  uint64_t revision() const;

private:
  std::unique_ptr<Store> store_;
};

} // namespace wavesmith::core
