#include "link.hpp"

#include <wavesmith/error.hpp>

#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

namespace amdgpu {
namespace {

using namespace llvm::ELF;

constexpr uint64_t page = 0x1000;
constexpr size_t segment_count = 5; ///< three to load, the dynamic table and the notes

template <class Item> std::vector<Item> items_in(std::string_view bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item));
  return items;
}

template <class Item> std::string bytes_of(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

std::string name_at(std::string_view table, size_t offset) {
  return std::string(table.substr(offset, table.find('\0', offset) - offset));
}

struct Section {
  std::string name;
  Elf64_Shdr header;
  std::string bytes;
  size_t old_number = 0; ///< 0 if it is made here

  /// Notes, other constants, code, data, and data that takes no room in the file.
  int rank() const {
    if ((header.sh_flags & SHF_WRITE) != 0)
      return header.sh_type == SHT_NOBITS ? 4 : 3;
    return (header.sh_flags & SHF_EXECINSTR) != 0 ? 2 : header.sh_type == SHT_NOTE ? 0 : 1;
  }
  uint64_t segment() const { return std::clamp(rank() - 1, 0, 2); }
};

class Linker {
public:
  Linker(std::string_view object, std::string_view source)
      : object_(object), source_(source),
        header_(items_in<Elf64_Ehdr>(object.substr(0, sizeof(Elf64_Ehdr))).at(0)),
        old_(items_in<Elf64_Shdr>(
            object.substr(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr)))) {
    for (size_t i = 0; i < old_.size(); ++i)
      if (old_[i].sh_type == SHT_SYMTAB) {
        symbols_ = items_in<Elf64_Sym>(contents(i));
        names_ = contents(old_[i].sh_link);
      } else if ((old_[i].sh_flags & SHF_ALLOC) != 0) {
        sections_.push_back({name_at(contents(header_.e_shstrndx), old_[i].sh_name), old_[i],
                             std::string(contents(i)), i});
      }
  }

  std::string run() {
    add_tables();
    lay_out();
    for (size_t i = 0; i < old_.size(); ++i)
      if (Section* section = old_[i].sh_type == SHT_RELA ? successor(old_[i].sh_info) : nullptr)
        for (const Elf64_Rela& relocation : items_in<Elf64_Rela>(contents(i)))
          relocate(*section, relocation);
    fill_tables();
    return write();
  }

private:
  std::string_view contents(size_t number) const {
    const Elf64_Shdr& section = old_.at(number);
    return section.sh_type == SHT_NOBITS ? "" : object_.substr(section.sh_offset, section.sh_size);
  }
  Section* successor(size_t old_number) {
    const auto found = std::ranges::find(sections_, old_number, &Section::old_number);
    return old_number == 0 || found == sections_.end() ? nullptr : &*found;
  }
  Section& made(std::string_view name) {
    return *std::ranges::find_if(
        sections_, [&](const Section& one) { return one.old_number == 0 && one.name == name; });
  }
  uint32_t number_of(const Section& section) const { return &section - sections_.data() + 1; }

  /// The empty one, and those that a loader can ask for.
  std::vector<Elf64_Sym> exported() {
    std::vector<Elf64_Sym> all(1);
    for (Elf64_Sym symbol : symbols_)
      if (const Section* home = successor(symbol.st_shndx);
          home != nullptr && symbol.getBinding() != STB_LOCAL) {
        symbol.st_value += home->header.sh_addr;
        symbol.st_shndx = number_of(*home);
        all.push_back(symbol);
      }
    return all;
  }

  void add_tables() {
    const auto add = [&](const char* name, uint32_t type, const std::string& bytes, uint64_t each) {
      const uint64_t flags = SHF_ALLOC | (type == SHT_DYNAMIC ? SHF_WRITE : 0U);
      sections_.push_back({name,
                           {.sh_type = type,
                            .sh_flags = flags,
                            .sh_size = bytes.size(),
                            .sh_addralign = 8,
                            .sh_entsize = each},
                           bytes});
    };
    // One bucket, whose chain holds every symbol.
    const auto count = static_cast<uint32_t>(exported().size());
    std::vector<uint32_t> hash{1, count, count - 1, 0};
    for (uint32_t i = 1; i < count; ++i)
      hash.push_back(i - 1);
    add(".dynsym", SHT_DYNSYM, bytes_of(exported()), sizeof(Elf64_Sym));
    add(".hash", SHT_HASH, bytes_of(hash), sizeof(uint32_t));
    add(".dynstr", SHT_STRTAB, std::string(names_), 0);
    add(".dynamic", SHT_DYNAMIC, bytes_of(dynamic_table()), sizeof(Elf64_Dyn));
  }

  std::vector<Elf64_Dyn> dynamic_table() {
    const auto address = [&](std::string_view name) { return made(name).header.sh_addr; };
    return {{DT_SYMTAB, {address(".dynsym")}}, {DT_SYMENT, {sizeof(Elf64_Sym)}},
            {DT_STRTAB, {address(".dynstr")}}, {DT_STRSZ, {names_.size()}},
            {DT_HASH, {address(".hash")}},     {DT_NULL, {0}}};
  }

  /// Each segment lies one page further on in memory than in the file, so no two share a page.
  void lay_out() {
    std::ranges::stable_sort(sections_, {}, &Section::rank);
    uint64_t end = sizeof(Elf64_Ehdr) + segment_count * sizeof(Elf64_Phdr);
    for (Section& section : sections_) {
      const uint64_t align = std::max<uint64_t>(section.header.sh_addralign, 1);
      if (align > page)
        wavesmith::refuse("{}: {} is aligned to more than {} bytes", source_, section.name, page);
      section.header.sh_offset = (end + align - 1) / align * align;
      section.header.sh_addr = section.header.sh_offset + section.segment() * page;
      end = section.header.sh_offset + section.header.sh_size;
    }
  }

  void relocate(Section& section, const Elf64_Rela& relocation) {
    const Elf64_Sym& symbol = symbols_.at(relocation.getSymbol());
    const std::string name = name_at(names_, symbol.st_name);
    const Section* home = successor(symbol.st_shndx);
    if (home == nullptr)
      wavesmith::refuse("{}: undefined symbol: {}", source_, name);
    const auto distance =
        static_cast<int64_t>(home->header.sh_addr + symbol.st_value + relocation.r_addend -
                             section.header.sh_addr - relocation.r_offset);
    const auto put = [&](auto value) {
      section.bytes.replace(relocation.r_offset, sizeof value, bytes_of(std::vector{value}));
    };
    const uint32_t type = relocation.getType();
    if (type == R_AMDGPU_REL64)
      put(distance);
    else if (type == R_AMDGPU_REL32 || type == R_AMDGPU_REL32_LO || type == R_AMDGPU_REL32_HI)
      put(static_cast<int32_t>(type == R_AMDGPU_REL32_HI ? distance >> 32 : distance));
    else if (type == R_AMDGPU_REL16 && std::in_range<int16_t>(distance / 4 - 1))
      put(static_cast<int16_t>(distance / 4 - 1));
    else
      wavesmith::refuse("{}: the use of {} in {} needs a linker; reach it with @rel32, or link "
                        "with ld.lld -shared and name the result as the code",
                        source_, name, section.name);
  }

  void fill_tables() {
    Section& symbols = made(".dynsym");
    symbols.bytes = bytes_of(exported());
    symbols.header.sh_info = 1;
    symbols.header.sh_link = made(".dynamic").header.sh_link = number_of(made(".dynstr"));
    made(".hash").header.sh_link = number_of(symbols);
    made(".dynamic").bytes = bytes_of(dynamic_table());
  }

  template <class Test> Elf64_Phdr segment(uint32_t type, uint32_t flags, const Test& holds) const {
    Elf64_Phdr whole{.p_type = PT_NULL, .p_flags = flags, .p_align = type == PT_LOAD ? page : 4};
    for (const Section& section : sections_) {
      if (!holds(section))
        continue;
      // The first also loads the headers.
      if (std::exchange(whole.p_type, type) == PT_NULL && (type != PT_LOAD || flags != PF_R)) {
        whole.p_offset = section.header.sh_offset;
        whole.p_vaddr = whole.p_paddr = section.header.sh_addr;
      }
      whole.p_memsz = section.header.sh_addr + section.header.sh_size - whole.p_vaddr;
      whole.p_filesz = section.header.sh_type == SHT_NOBITS ? whole.p_filesz : whole.p_memsz;
    }
    return whole;
  }

  std::vector<Elf64_Phdr> segments() const {
    std::vector<Elf64_Phdr> all;
    for (const uint32_t more : {0U, uint32_t{PF_X}, uint32_t{PF_W}})
      all.push_back(segment(PT_LOAD, PF_R | more,
                            [&](const Section& one) { return one.segment() == all.size(); }));
    all.push_back(segment(PT_DYNAMIC, PF_R | PF_W,
                          [](const Section& one) { return one.header.sh_type == SHT_DYNAMIC; }));
    all.push_back(segment(PT_NOTE, PF_R, [](const Section& one) { return one.rank() == 0; }));
    return all;
  }

  /// Some loaders read the ordinary symbol table, so the exported symbols stand there too.
  std::string write() {
    std::string file = std::string(sizeof(Elf64_Ehdr), '\0') + bytes_of(segments());
    std::string names(1, '\0');
    std::vector<Elf64_Shdr> headers(1);
    const auto append = [&](const std::string& name, Elf64_Shdr header, const std::string& bytes) {
      header.sh_name = names.size();
      names += name + '\0';
      if ((header.sh_flags & SHF_ALLOC) == 0) {
        header.sh_offset = (file.size() + 7) / 8 * 8;
        header.sh_size = bytes.size();
      }
      file.resize(header.sh_type == SHT_NOBITS ? file.size() : header.sh_offset);
      file += bytes;
      headers.push_back(header);
    };
    for (const Section& section : sections_)
      append(section.name, section.header, section.bytes);
    Elf64_Shdr symbols = made(".dynsym").header;
    symbols.sh_type = SHT_SYMTAB;
    symbols.sh_flags = symbols.sh_addr = 0;
    append(".symtab", symbols, made(".dynsym").bytes);
    append(".shstrtab", {.sh_type = SHT_STRTAB, .sh_addralign = 1}, names + ".shstrtab" + '\0');

    file.resize((file.size() + 7) / 8 * 8);
    header_.e_type = ET_DYN;
    header_.e_phoff = sizeof(Elf64_Ehdr);
    header_.e_phentsize = sizeof(Elf64_Phdr);
    header_.e_phnum = segment_count;
    header_.e_shoff = file.size();
    header_.e_shnum = headers.size();
    header_.e_shstrndx = headers.size() - 1;
    std::memcpy(file.data(), &header_, sizeof header_);
    return file + bytes_of(headers);
  }

  std::string_view object_;
  std::string_view source_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> old_;
  std::vector<Elf64_Sym> symbols_;
  std::string_view names_{"\0", 1}; ///< of the symbols
  std::vector<Section> sections_;   ///< that are loaded
};

} // namespace

std::string link_object(std::string_view object, std::string_view source) {
  return Linker(object, source).run();
}

} // namespace amdgpu
