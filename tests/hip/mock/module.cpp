#include "module.hpp"

#include "machine/call.hpp"

#include <elf.h>
#include <nlohmann/json.hpp>

#include <cstring>

namespace hip_mock {
namespace {

constexpr uint32_t metadata_note = 32;
constexpr uint64_t instruction_limit = 50'000'000;

template <class Item> Item read_at(const void* image, size_t offset) {
  Item item;
  std::memcpy(&item, static_cast<const char*>(image) + offset, sizeof item);
  return item;
}

std::vector<Elf64_Shdr> sections_of(const void* image) {
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  for (size_t i = 0; i < sections.size(); ++i)
    sections[i] = read_at<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr));
  return sections;
}

/// HIP is not told the image's size, so the ELF headers must give it.
std::string copy_of(const void* image) {
  require(image != nullptr, hipErrorInvalidValue, "the image is null");
  const auto* bytes = static_cast<const char*>(image);
  require(std::strncmp(bytes, ELFMAG, SELFMAG) == 0, hipErrorInvalidImage, "the image is not ELF");
  require(reinterpret_cast<uintptr_t>(image) % alignof(Elf64_Ehdr) == 0, hipErrorInvalidImage,
          "the image is not aligned for its ELF headers");
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  size_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  for (const Elf64_Shdr& section : sections_of(image))
    if (section.sh_type != SHT_NOBITS)
      size = std::max(size, section.sh_offset + section.sh_size);
  return {bytes, size};
}

nlohmann::json metadata_of(const std::string& image) {
  for (const Elf64_Shdr& section : sections_of(image.data())) {
    const size_t end = section.sh_type == SHT_NOTE ? section.sh_offset + section.sh_size : 0;
    for (size_t at = section.sh_offset; at < end;) {
      const auto note = read_at<Elf64_Nhdr>(image.data(), at);
      at += sizeof note + emulator::round_up(note.n_namesz, 4);
      if (note.n_type == metadata_note)
        return nlohmann::json::from_msgpack(image.substr(at, note.n_descsz));
      at += emulator::round_up(note.n_descsz, 4);
    }
  }
  throw Misuse{hipErrorInvalidImage, "the code object has no metadata"};
}

Kernel kernel_of(const nlohmann::json& entry) {
  Kernel kernel{.name = entry.at(".name"),
                .max_workgroup = entry.at(".max_flat_workgroup_size"),
                .lds_bytes = entry.at(".group_segment_fixed_size")};
  for (const auto& argument : entry.value(".args", nlohmann::json::array()))
    if (!argument.at(".value_kind").get<std::string>().starts_with("hidden_"))
      kernel.arguments.push_back({argument.at(".offset"), argument.at(".size")});
  return kernel;
}

} // namespace

// Like HIP, this takes only the bytes that the metadata calls arguments.
std::string Kernel::capture(void** parameters, void** extra) const {
  require(parameters == nullptr || extra == nullptr, hipErrorInvalidValue,
          "both kernelParams and extra are given");
  require(parameters != nullptr || extra != nullptr || arguments.empty(), hipErrorInvalidValue,
          "{} has arguments, but neither kernelParams nor extra is given", name);
  size_t size = 0;
  for (const auto& [offset, bytes] : arguments)
    size = std::max(size, offset + bytes);
  if (extra != nullptr) {
    require(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER &&
                extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END,
            hipErrorInvalidValue, "extra is not {{BUFFER_POINTER, p, BUFFER_SIZE, &size, END}}");
    const size_t stated = given(static_cast<size_t*>(extra[3]));
    require(size <= stated && stated <= 4096, hipErrorInvalidValue,
            "{} takes {} bytes of arguments, but the buffer's size_t says {}", name, size, stated);
  }
  std::string packed(size, '\xa5');
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto [offset, bytes] = arguments[i];
    const char* source = extra != nullptr ? &given(static_cast<char*>(extra[1])) + offset
                                          : &given(static_cast<char*>(parameters[i]));
    packed.replace(offset, bytes, source, bytes);
  }
  return packed;
}

Module::Module(const void* image, const std::string& processor) : image_(copy_of(image)) {
  run_ = {.struct_size = sizeof run_, .code = image_.data(), .code_bytes = image_.size()};
  try {
    const ws_binding no_launches{};
    call_ = std::make_unique<emulator::Call>(
        run_, [&](const std::vector<uint64_t>&) -> const ws_binding& { return no_launches; },
        processor);
    const nlohmann::json metadata = metadata_of(image_);
    for (const auto& entry : metadata.at("amdhsa.kernels"))
      kernels_.emplace(entry.at(".name"), kernel_of(entry));
  } catch (const std::exception& error) {
    const bool foreign = emulator::contains(error.what(), "code object is for");
    throw Misuse{foreign ? hipErrorNoBinaryForGpu : hipErrorInvalidImage, error.what()};
  }
}

Module::~Module() = default;

const Kernel& Module::kernel(const std::string& name) const {
  require(kernels_.contains(name), hipErrorNotFound, "the module has no kernel '{}'", name);
  return kernels_.at(name);
}

void Module::run(const Launch& launch, const std::vector<ws_allocation>& memory) {
  std::vector<ws_tensor> tensors(memory.size());
  call_->addresses.clear();
  for (uint32_t i = 0; i < memory.size(); ++i) {
    tensors[i] = {"an allocation", i, 1, 0, memory[i].bytes};
    call_->addresses.push_back(reinterpret_cast<uintptr_t>(memory[i].data));
  }
  run_.allocation_count = run_.tensor_count = memory.size();
  run_.allocations = memory.data();
  run_.tensors = tensors.data();
  const auto& [symbol, grid, workgroup, dynamic_lds, arguments] = launch;
  const ws_launch view{symbol.c_str(),
                       {grid[0], grid[1], grid[2]},
                       {workgroup[0], workgroup[1], workgroup[2]},
                       dynamic_lds,
                       static_cast<uint32_t>(arguments.size()),
                       arguments.data()};
  call_->launches = {&view, 1};
  try {
    const emulator::Report report = emulator::emulate(*call_, {0, instruction_limit});
    if (report.findings.empty())
      return;
    const emulator::Finding& first = report.findings.front();
    throw Misuse{first.kind == emulator::Kind::out_of_bounds ? hipErrorIllegalAddress
                                                             : hipErrorLaunchFailure,
                 fmt::format("{}: {} (at {})", symbol, first.message, first.instruction)};
  } catch (const emulator::Refusal& refusal) {
    throw Misuse{hipErrorLaunchFailure, refusal.what()};
  }
}

} // namespace hip_mock
