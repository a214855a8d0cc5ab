#include "field_names.hpp"

#include <set>
#include <string_view>

namespace launcher {
namespace {

/// Keywords, and the macros of the system's headers that are likely names. The header hides any
/// other macro while it declares its fields.
constexpr std::string_view reserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " contract_assert decltype default defined delete do double dynamic_cast else enum explicit"
    " export extern false float for friend goto if inline int long mutable namespace new noexcept"
    " not not_eq nullptr operator or or_eq private protected public register reinterpret_cast"
    " requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof typeof_unqual union"
    " unsigned using virtual void volatile while xor xor_eq"
    " B0 EOF I INFINITY NAN NDEBUG NULL complex errno i386 imaginary linux noreturn stderr stdin"
    " stdout unix ";

bool is_usable(const std::string& name) {
  return !name.starts_with('_') && !name.ends_with("_t") &&
         reserved.find(" " + name + " ") == std::string_view::npos;
}

} // namespace

std::vector<std::string> field_names(const std::vector<std::string>& wanted) {
  std::vector<std::string> names(wanted.size());
  std::set<std::string> taken;
  for (size_t i = 0; i < wanted.size(); ++i)
    if (is_usable(wanted[i]) && taken.insert(wanted[i]).second)
      names[i] = wanted[i];
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!names[i].empty())
      continue;
    names[i] = wanted[i].starts_with('_') ? "arg" + wanted[i] + "_" : wanted[i] + "_";
    while (!taken.insert(names[i]).second)
      names[i] += '_';
  }
  return names;
}

} // namespace launcher
