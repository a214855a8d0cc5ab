// A vendor's library, found and bound at run time. Link the plugin with ${CMAKE_DL_LIBS}.
#pragma once

#include <wavesmith/error.hpp>

#include <dlfcn.h>
#include <elf.h>

#include <vector>

namespace wavesmith::device {

class Library {
public:
  /// Loads the first candidate that it can. `kind` is what that should be: "HIP 5, 6 or 7".
  /// It is never closed, since drivers leave threads and exit handlers behind.
  Library(const std::vector<std::string>& candidates, std::string kind, std::string_view advice)
      : kind_(std::move(kind)) {
    for (const std::string& candidate : candidates)
      if (handle_ == nullptr) {
        handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
        file_ = candidate;
      }
    if (handle_ == nullptr)
      refuse("no GPU can be used, since {} cannot be loaded ({}). {}", kind_, dlerror(), advice);
  }

  const std::string& file() const { return file_; }
  /// A stand-in for tests, whose times mean nothing.
  bool is_simulated() const { return dlsym(handle_, "wavesmith_simulated_device") != nullptr; }

  template <class Signature> Signature* find(const char* name) const {
    void* found = dlsym(handle_, name);
    if (found == nullptr)
      refuse("{} has no {}, so it is not {}", file_, name, kind_);
    return reinterpret_cast<Signature*>(found);
  }

private:
  void* handle_ = nullptr;
  std::string file_;
  std::string kind_;
};

/// A function of the library that returns a status.
template <class... Args> struct Function {
  Function(const Library& library, const char* name)
      : name(name), call(library.find<int(Args...)>(name)) {}

  const char* name;
  int (*call)(Args...);
};

/// Drivers are not told an ELF file's size, and would read past the end of one that is cut short.
/// `kind` is what the code should be: "an AMDGPU code object".
inline void check_whole_elf(std::string_view code, int machine, std::string_view kind) {
  Elf64_Ehdr header{};
  code.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (!code.starts_with(ELFMAG) || header.e_machine != machine)
    refuse("the code is not {}", kind);
  const auto holds = [&](uint64_t offset, uint64_t bytes) {
    return offset <= code.size() && bytes <= code.size() - offset;
  };
  if (!holds(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)) ||
      !holds(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)))
    refuse("the code object is damaged: it ends before its tables of sections and segments do");
}

} // namespace wavesmith::device
