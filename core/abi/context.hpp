// Owns one graph. The host reads and edits it through the same ABI as plugins do.
#pragma once

#include <wavesmith/graph.hpp>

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

class Context {
public:
  Context();
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  Graph graph() const;
  Exchange& exchange() const;
  /// Grows with every edit that changes the graph.
  uint64_t revision() const;

private:
  std::unique_ptr<Store> store_;
};

} // namespace wavesmith::core
