#include "link.hpp"

#include <wavesmith/error.hpp>

#include <lld/Common/Driver.h>
#include <llvm/Support/Signals.h>

#include <sys/mman.h>

#include <cstring>
#include <mutex>

LLD_HAS_DRIVER(elf)

namespace amdgpu {
namespace {

/// LLD reads only named files. This one has a name, but lies in memory.
class MemoryFile {
public:
  explicit MemoryFile(std::string_view contents)
      : descriptor_(memfd_create("wavesmith", MFD_CLOEXEC)), stream_(descriptor_, true) {
    if (descriptor_ < 0)
      give_up(std::strerror(errno));
    stream_ << contents;
    stream_.flush();
    if (const std::error_code error = stream_.error()) {
      stream_.clear_error();
      give_up(error.message());
    }
  }

  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

private:
  [[noreturn]] static void give_up(std::string_view cause) {
    wavesmith::refuse("cannot hand the code to the linker: {}", cause);
  }

  int descriptor_;
  llvm::raw_fd_ostream stream_;
};

} // namespace

std::string link_object(std::string_view object, std::string_view source) {
  const MemoryFile input(object);
  std::string code;
  llvm::raw_string_ostream output(code);
  std::string messages;
  llvm::raw_string_ostream stream(messages);

  static std::mutex global_state;
  const std::scoped_lock lock(global_state);
  const lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "--threads=1", "--no-undefined", "--discard-all",
                    "--no-dependent-libraries", input.path().c_str(), "-o", "-"},
                   output, stream, {{lld::Gnu, &lld::elf::link}});
  // LLD installs signal handlers to remove its output, but the process is the host's.
  llvm::sys::unregisterHandlers();
  if (result.retCode != 0)
    wavesmith::refuse("{}: {}", source, messages.substr(0, messages.find('\n')));
  return code;
}

} // namespace amdgpu
