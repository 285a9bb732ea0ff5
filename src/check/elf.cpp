#include "check/elf.hpp"

#include <elf.h>

#include <cstring>

#include "stoker/error.hpp"

namespace stoker::offline {
namespace {

std::string_view part(std::string_view bytes, std::size_t offset, std::size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw Error("the compiler has written a damaged ELF file");
  return bytes.substr(offset, size);
}

template <class Record>
Record record_at(std::string_view bytes, std::size_t offset) {
  Record record;
  std::memcpy(&record, part(bytes, offset, sizeof record).data(), sizeof record);
  return record;
}

std::string_view string_at(std::string_view table, std::size_t offset) {
  return part(table, offset, table.find('\0', offset) - offset);
}

std::string_view contents(std::string_view file, const Elf64_Shdr& section) {
  return part(file, section.sh_offset, section.sh_size);
}

}  // namespace

std::string_view elf_section(std::string_view file, std::string_view name) {
  const auto header = record_at<Elf64_Ehdr>(file, 0);
  const auto section = [&](std::size_t index) {
    return record_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const std::string_view names = contents(file, section(header.e_shstrndx));
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    if (string_at(names, section(index).sh_name) == name) return contents(file, section(index));
  }
  return {};
}

std::vector<std::string> undefined_elf_symbols(std::string_view file) {
  const std::string_view symbols = elf_section(file, ".symtab");
  const std::string_view names = elf_section(file, ".strtab");
  std::vector<std::string> undefined;
  // The first symbol is always a blank one.
  for (std::size_t at = sizeof(Elf64_Sym); at < symbols.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = record_at<Elf64_Sym>(symbols, at);
    if (symbol.st_shndx == SHN_UNDEF) undefined.emplace_back(string_at(names, symbol.st_name));
  }
  return undefined;
}

}  // namespace stoker::offline
