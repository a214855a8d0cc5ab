#include "link.hpp"

#include <wavesmith/error.hpp>

#include <lld/Common/Driver.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Signals.h>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <mutex>

LLD_HAS_DRIVER(elf)

namespace amdgpu {
namespace {

void check(std::error_code error) {
  if (error)
    wavesmith::refuse("the linker cannot use a file in the temporary folder (TMPDIR): {}",
                      error.message());
}

/// LLD reads and writes only named files. It would take a '%' in their path for a pattern, so the
/// folder is named by its descriptor.
class TemporaryFolder {
public:
  TemporaryFolder() {
    std::error_code error;
    path_ = std::filesystem::temp_directory_path(error) / "wavesmith-XXXXXX";
    check(error);
    if (mkdtemp(path_.data()) == nullptr)
      check(llvm::errnoAsErrorCode());
    descriptor_ = open(path_.c_str(), O_PATH | O_CLOEXEC);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    close(descriptor_);
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string file(std::string_view name) const {
    return fmt::format("/proc/self/fd/{}/{}", descriptor_, name);
  }

private:
  std::string path_;
  int descriptor_ = -1;
};

/// LLD installs signal handlers to remove its output, and gives the thread a signal stack that is
/// never freed, unless it has a large one. But the process and the thread are the host's.
class BorrowedSignals {
public:
  BorrowedSignals() {
    static std::array<char, 256 << 10> room;
    const stack_t large{.ss_sp = room.data(), .ss_size = room.size()};
    sigaltstack(&large, &hosts_);
  }
  BorrowedSignals(const BorrowedSignals&) = delete;
  BorrowedSignals& operator=(const BorrowedSignals&) = delete;
  ~BorrowedSignals() {
    llvm::sys::unregisterHandlers();
    sigaltstack(&hosts_, nullptr);
  }

private:
  stack_t hosts_{};
};

void write_file(const std::string& path, std::string_view contents) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  check(error);
  stream << contents;
  stream.close();
  error = stream.error();
  stream.clear_error();
  check(error);
}

} // namespace

std::string link_object(std::string_view object, std::string_view source) {
  const TemporaryFolder folder;
  const std::string input = folder.file("input.o");
  const std::string output = folder.file("output.so");
  write_file(input, object);
  // LLD maps its output, and would crash on a full disk. So see first that there is room.
  constexpr size_t added_by_linking = 8 << 10;
  write_file(output, std::string(object.size() + added_by_linking, '\0'));
  std::remove(output.c_str());
  std::string messages;
  llvm::raw_string_ostream stream(messages);

  static std::mutex global_state;
  const std::scoped_lock lock(global_state);
  const BorrowedSignals signals;
  const lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "--threads=1", "--no-undefined", "--discard-all",
                    "--no-dependent-libraries", input.c_str(), "-o", output.c_str()},
                   stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    wavesmith::refuse("{}: {}", source, messages.substr(0, messages.find('\n')));
  const auto code = llvm::MemoryBuffer::getFile(output);
  check(code.getError());
  return (*code)->getBuffer().str();
}

} // namespace amdgpu
