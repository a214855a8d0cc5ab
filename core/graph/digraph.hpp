// The directed graph under both the control graph and the coordinate hypergraph.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace wavesmith::core {

/// Boost.Graph behind a small interface, so that one file pays for compiling it.
class Digraph {
public:
  using Vertex = size_t;

  Digraph();
  ~Digraph();

  Vertex add_vertex();
  bool has_arc(Vertex from, Vertex to) const;
  bool add_arc(Vertex from, Vertex to);    ///< false if it was there
  bool remove_arc(Vertex from, Vertex to); ///< false if it was not
  void isolate(Vertex vertex);

  /// Both in ascending order.
  std::vector<Vertex> predecessors(Vertex vertex) const;
  std::vector<Vertex> successors(Vertex vertex) const;
  bool reaches(Vertex from, Vertex to) const;

  /// A topological order of vertices that have arcs only among themselves, as given where the
  /// arcs leave a choice. Vertices on or behind a cycle are left out.
  std::vector<Vertex> sorted(const std::vector<Vertex>& vertices) const;

private:
  struct Adjacency;
  std::unique_ptr<Adjacency> graph_;
};

} // namespace wavesmith::core
