// The parameters, dimensions and tensors of a kernel.
#pragma once

#include <wavesmith/draft/formula/signature.hpp>
#include <wavesmith/graph.hpp>

#include <map>

namespace wavesmith::frontend {

class Tensors {
public:
  /// Declares a Parameter for all that the caller gives.
  Tensors(Graph graph, const formula::Signature& signature);

  Coord dimension(const std::string& index) const { return dimensions_.at(index); }
  std::vector<Coord> dimensions(const std::vector<std::string>& indices) const;

  /// A load or store of a whole tensor, not yet ordered. `repeats` are further, leading axes, all
  /// along which the tensor is the same.
  Op add_access(const Region& region, const char* kind, const formula::Tensor& access, Coord tile,
                const std::vector<Coord>& repeats);

private:
  Coord parameter(const std::string& name, int64_t multiple_of) const;
  Coord declare(const formula::Tensor& tensor, const std::vector<Coord>& repeats) const;

  Graph graph_;
  const formula::Signature& signature_;
  std::map<std::string, Coord> dimensions_;
  std::map<std::pair<std::string, std::vector<Coord>>, Coord> tensors_;
};

} // namespace wavesmith::frontend
