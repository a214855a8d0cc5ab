// The body of a C function that evaluates launch-time expressions.
#pragma once

#include <wavesmith/coord.hpp>

#include <map>

namespace launcher {

/// Each parameter's field, by the parameter's name in expressions.
using FieldNames = std::map<std::string, std::string, std::less<>>;

class Function {
public:
  explicit Function(const FieldNames& fields) : fields_(fields) {}

  /// A literal, or a local that is declared on first use: an int64_t or a double that holds what
  /// wavesmith::evaluate would give.
  std::string value(wavesmith::Expr expr);

  /// The C expression for a parameter: its field, unless `define` has given another.
  std::string parameter(const std::string& name) const;
  void define(const std::string& name, std::string text) { defined_[name] = std::move(text); }

  template <class... Args> void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += "  " + fmt::format(format, std::forward<Args>(args)...) + "\n";
  }
  /// Returns the message if the condition holds.
  template <class... Args>
  void refuse_if(std::string_view condition, fmt::format_string<Args...> message, Args&&... args) {
    line("if ({})\n    return \"{}\";", condition,
         escaped(fmt::format(message, std::forward<Args>(args)...)));
  }
  /// What `body` adds runs only if the condition holds, and its locals end with it.
  template <class Body> auto only_if(wavesmith::Expr condition, const Body& body) {
    const std::string holds = value(condition);
    line("if ({}) {{", holds);
    const std::map<uint64_t, std::string> outer = locals_;
    const auto result = body();
    locals_ = outer;
    line("}}");
    return result;
  }
  const std::string& text() const { return text_; }

private:
  static std::string escaped(std::string_view text);
  std::string compute(wavesmith::Expr expr);

  const FieldNames& fields_;
  std::map<std::string, std::string> defined_;
  std::map<uint64_t, std::string> locals_;
  std::string text_;
};

} // namespace launcher
