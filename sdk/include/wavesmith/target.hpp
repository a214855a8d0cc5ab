// Typed access to the target's data. docs/targets.md describes the file.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith {

/// Where one operand of a matrix instruction lies in a wave's registers.
class OperandLayout {
public:
  OperandLayout(Value data, int64_t elements) : data_(data), elements_(elements) {}

  ws_type type() const { return data_["type"].type(); }
  int64_t elements() const { return elements_; } ///< in each lane

  /// The row and the column of the matrix that one element of one lane holds.
  std::array<Expr, 2> position(Expr lane, Expr element) const {
    const auto read = [&](const char* key) {
      const Expr written =
          Graph(lane.context())
              .parse(std::string(data_[key].string()), {{"lane", lane}, {"element", element}});
      return substitute(written, {});
    };
    return {read("row"), read("column")};
  }

private:
  Value data_;
  int64_t elements_;
};

/// d[m][n] += a[m][k] * b[k][n]
struct MatrixInstruction {
  std::string_view name;
  int64_t m;
  int64_t n;
  int64_t k;
  OperandLayout a;
  OperandLayout b;
  OperandLayout d;
};

class Target {
public:
  explicit Target(Graph graph) : data_(graph.target()) {}

  Value operator[](std::string_view key) const { return data_[key]; }
  std::string_view name() const { return data_["name"].string(); }
  int64_t wave_size() const { return data_["wave_size"].integer(); }

  std::vector<MatrixInstruction> matrix_instructions() const {
    std::vector<MatrixInstruction> result;
    for (const Value item : data_["matrix"].items())
      result.push_back(read_instruction(item));
    return result;
  }

  MatrixInstruction matrix_instruction(std::string_view wanted) const {
    for (const Value item : data_["matrix"].items())
      if (item["name"].string() == wanted)
        return read_instruction(item);
    refuse("{} has no matrix instruction named {}", name(), wanted);
  }

private:
  MatrixInstruction read_instruction(Value item) const {
    const std::vector<int64_t> shape = item["shape"].integers();
    const int64_t m = shape.at(0);
    const int64_t n = shape.at(1);
    const int64_t k = shape.at(2);
    const auto operand = [&, lanes = wave_size()](const char* key, int64_t elements) {
      return OperandLayout(item[key], elements / lanes);
    };
    return {item["name"].string(), m, n, k, operand("a", m * k), operand("b", k * n),
            operand("d", m * n)};
  }

  Value data_;
};

} // namespace wavesmith
