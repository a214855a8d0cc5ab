#include "link.hpp"

#include <wavesmith/error.hpp>

#include <lld/Common/Driver.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Signals.h>

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace amdgpu {
namespace {

/// LLD reads and writes only named files.
class TemporaryFile {
public:
  explicit TemporaryFile(std::string_view contents = "") {
    int descriptor = -1;
    check(llvm::sys::fs::createTemporaryFile("wavesmith", "o", descriptor, path_));
    llvm::raw_fd_ostream stream(descriptor, true);
    stream << contents;
    stream.close();
    const std::error_code error = stream.error();
    stream.clear_error();
    if (error)
      remove();
    check(error);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { remove(); }

  const char* path() { return path_.c_str(); }
  std::string read() const {
    const auto buffer = llvm::MemoryBuffer::getFile(path_);
    check(buffer.getError());
    return (*buffer)->getBuffer().str();
  }

private:
  void remove() { std::remove(path()); }
  static void check(std::error_code error) {
    if (error)
      wavesmith::refuse("the linker cannot use a file in the temporary folder (TMPDIR): {}",
                        error.message());
  }

  llvm::SmallString<128> path_;
};

} // namespace

std::string link_object(std::string_view object, std::string_view source) {
  TemporaryFile input(object);
  TemporaryFile output;
  std::string messages;
  llvm::raw_string_ostream stream(messages);

  static std::mutex global_state;
  const std::scoped_lock lock(global_state);
  const lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "--threads=1", "--no-undefined", "--discard-all",
                    "--no-dependent-libraries", input.path(), "-o", output.path()},
                   stream, stream, {{lld::Gnu, &lld::elf::link}});
  // LLD installs signal handlers to remove its output, but the process is the host's.
  llvm::sys::unregisterHandlers();
  if (result.retCode != 0)
    wavesmith::refuse("{}: {}", source, messages.substr(0, messages.find('\n')));
  return output.read();
}

} // namespace amdgpu
