#include "host/sweep/shortage.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace wavesmith::host::sweep {
namespace {

constexpr std::array shortages{ENOMEM, ENOSPC, EDQUOT, EFBIG, EMFILE, ENFILE};
/// Those of the host, the C++ library and the dynamic loader that give no errno.
constexpr std::array phrases{"not enough memory", "cannot map",    "this machine has", "bad_alloc",
                             "out of memory",     "failed to map", "cannot allocate"};

} // namespace

bool is_shortage(int error_number) { return std::ranges::count(shortages, error_number) != 0; }

bool tells_of_shortage(std::string_view message) {
  const auto says = [&](const char* words) { return message.find(words) != message.npos; };
  // Many a call that is merely tried again leaves EAGAIN behind, so it counts only in a message.
  return std::ranges::any_of(phrases, says) || says(std::strerror(EAGAIN)) ||
         std::ranges::any_of(shortages, [&](int number) { return says(std::strerror(number)); });
}

std::string resource_limits() {
  std::string text;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_FSIZE, RLIMIT_NOFILE,
                              RLIMIT_NPROC, RLIMIT_CPU}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    text += text.empty() ? "" : " ";
    text += limit.rlim_cur == RLIM_INFINITY ? "-" : std::to_string(limit.rlim_cur);
  }
  return text;
}

} // namespace wavesmith::host::sweep
