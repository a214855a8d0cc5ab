// For code that runs inside another program.
#pragma once

#include <cfenv>
#include <clocale>

namespace wavesmith::host {

/// Gives the thread the arithmetic and the locale of the wavesmith command for a while. A program
/// built with -ffast-math flushes subnormal numbers, which would change the constants in a kernel.
class PlainEnvironment {
public:
  PlainEnvironment() {
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    callers_locale_ = uselocale(plain);
    std::fegetenv(&callers_arithmetic_);
    std::fesetenv(FE_DFL_ENV);
  }
  PlainEnvironment(const PlainEnvironment&) = delete;
  PlainEnvironment& operator=(const PlainEnvironment&) = delete;
  ~PlainEnvironment() {
    std::fesetenv(&callers_arithmetic_);
    uselocale(callers_locale_);
  }

private:
  locale_t callers_locale_;
  std::fenv_t callers_arithmetic_{};
};

} // namespace wavesmith::host
