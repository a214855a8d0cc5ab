#include "core/graph/digraph.hpp"

#include <boost/graph/adjacency_list.hpp>

#include <algorithm>
#include <queue>
#include <unordered_set>

namespace wavesmith::core {

namespace {

struct VertexData {
  // Scratch for sorted().
  mutable size_t waiting_for = 0;
  mutable size_t rank = 0;
};

template <class Range> std::vector<Digraph::Vertex> ascending(Range range) {
  std::vector<Digraph::Vertex> vertices(range.first, range.second);
  std::ranges::sort(vertices);
  return vertices;
}

} // namespace

struct Digraph::Adjacency {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, VertexData> list;
};

Digraph::Digraph() : graph_(std::make_unique<Adjacency>()) {}
Digraph::~Digraph() = default;

Digraph::Vertex Digraph::add_vertex() { return boost::add_vertex(graph_->list); }

bool Digraph::has_arc(Vertex from, Vertex to) const {
  return boost::edge(from, to, graph_->list).second;
}

bool Digraph::add_arc(Vertex from, Vertex to) {
  if (has_arc(from, to))
    return false;
  boost::add_edge(from, to, graph_->list);
  return true;
}

bool Digraph::remove_arc(Vertex from, Vertex to) {
  const auto [arc, found] = boost::edge(from, to, graph_->list);
  if (found)
    boost::remove_edge(arc, graph_->list);
  return found;
}

void Digraph::isolate(Vertex vertex) { boost::clear_vertex(vertex, graph_->list); }

std::vector<Digraph::Vertex> Digraph::predecessors(Vertex vertex) const {
  return ascending(boost::inv_adjacent_vertices(vertex, graph_->list));
}

std::vector<Digraph::Vertex> Digraph::successors(Vertex vertex) const {
  return ascending(boost::adjacent_vertices(vertex, graph_->list));
}

bool Digraph::reaches(Vertex from, Vertex to) const {
  if (boost::in_degree(to, graph_->list) == 0)
    return from == to;
  std::unordered_set<Vertex> seen{from};
  std::vector<Vertex> pending{from};
  while (!pending.empty() && !seen.contains(to)) {
    const auto next = boost::adjacent_vertices(pending.back(), graph_->list);
    pending.pop_back();
    for (const Vertex vertex : boost::make_iterator_range(next))
      if (seen.insert(vertex).second)
        pending.push_back(vertex);
  }
  return seen.contains(to);
}

std::vector<Digraph::Vertex> Digraph::sorted(const std::vector<Vertex>& vertices) const {
  const auto& list = graph_->list;
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t rank = 0; rank < vertices.size(); ++rank) {
    const VertexData& data = list[vertices[rank]];
    data.rank = rank;
    data.waiting_for = boost::in_degree(vertices[rank], list);
    if (data.waiting_for == 0)
      ready.push(rank);
  }
  std::vector<Vertex> order;
  order.reserve(vertices.size());
  while (!ready.empty()) {
    order.push_back(vertices[ready.top()]);
    ready.pop();
    for (const Vertex next : boost::make_iterator_range(adjacent_vertices(order.back(), list)))
      if (--list[next].waiting_for == 0)
        ready.push(list[next].rank);
  }
  return order;
}

} // namespace wavesmith::core
