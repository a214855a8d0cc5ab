// The body of a C function that evaluates launch-time expressions.
#pragma once

#include <wavesmith/coord.hpp>

#include <map>

namespace amdgpu {

/// Each parameter's field, by the parameter's name in expressions.
using FieldNames = std::map<std::string, std::string, std::less<>>;

class Function {
public:
  explicit Function(const FieldNames& fields) : fields_(fields) {}

  /// A literal, or a local that is declared on first use: an int64_t or a double that holds what
  /// wavesmith::evaluate would give.
  std::string value(wavesmith::Expr expr);

  template <class... Args> void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += "  " + fmt::format(format, std::forward<Args>(args)...) + "\n";
  }
  /// Returns the message if the condition holds. It may be made only of names, numbers and our
  /// words.
  template <class... Args>
  void refuse_if(std::string_view condition, fmt::format_string<Args...> message, Args&&... args) {
    line("if ({})\n    return \"{}\";", condition,
         fmt::format(message, std::forward<Args>(args)...));
  }
  const std::string& text() const { return text_; }

private:
  std::string compute(wavesmith::Expr expr);

  const FieldNames& fields_;
  std::map<uint64_t, std::string> locals_;
  std::string text_;
};

} // namespace amdgpu
