#include "host/check/npy.hpp"

#include "host/reference/pages.hpp"

#include <wavesmith/draft/numeric.hpp>
#include <wavesmith/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <fstream>

namespace wavesmith::host {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// What follows `key:` in the header, which is a Python dictionary. Empty if it is absent.
std::string_view field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(": ", colon);
  return start == std::string_view::npos ? "" : header.substr(start);
}

std::vector<int64_t> parse_shape(std::string_view text, const std::string& file) {
  std::vector<int64_t> shape;
  for (size_t next = text.starts_with('(') ? 1 : text.size();;) {
    next = std::min(text.find_first_not_of(", L", next), text.size());
    if (text.substr(next).starts_with(')'))
      return shape;
    int64_t size = 0;
    const auto [end, error] = std::from_chars(text.begin() + next, text.end(), size);
    if (error != std::errc() || size < 0 || size > INT32_MAX)
      refuse("{}: its header has no shape with sizes from 0 to {}", file, INT32_MAX);
    shape.push_back(size);
    next = end - text.begin();
  }
}

struct ElementFormat {
  char kind;
  size_t bytes;
  bool big_endian;

  double read(const char* start) const {
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes; ++i)
      bits = bits << 8 | static_cast<unsigned char>(start[big_endian ? i : bytes - 1 - i]);
    if (kind == 'f')
      return decode(bytes == 2 ? WS_F16 : bytes == 4 ? WS_F32 : WS_F64, bits);
    const size_t spare = 64 - 8 * bytes;
    return kind == 'i' ? static_cast<double>(static_cast<int64_t>(bits << spare) >> spare)
                       : static_cast<double>(bits);
  }
};

ElementFormat parse_format(std::string_view text, const std::string& file) {
  constexpr std::array<std::string_view, 12> known{"f2", "f4", "f8", "i1", "i2", "i4",
                                                   "i8", "u1", "u2", "u4", "u8", "b1"};
  const std::string_view name =
      text.empty() ? text : text.substr(1, text.find_first_of("'\"", 1) - 1);
  if (name.size() != 3 || std::ranges::count(known, name.substr(1)) == 0)
    refuse("{}: it must hold floats, integers or bools; save it with .astype(numpy.float32)", file);
  return {name[1], static_cast<size_t>(name[2] - '0'), name[0] == '>'};
}

/// Where a file in Fortran order keeps the element that comes at `position` in row-major order.
size_t fortran_position(size_t position, const std::vector<int64_t>& shape) {
  size_t result = 0;
  for (size_t i = shape.size(); i-- > 0; position /= shape[i])
    result = result * shape[i] + position % shape[i];
  return result;
}

} // namespace

NpyArray parse_npy(std::string_view bytes, const std::string& file) {
  if (!bytes.starts_with(magic) || bytes.size() < 12 || bytes[6] < 1 || bytes[6] > 3)
    refuse("{}: this is not a .npy file of version 1, 2 or 3", file);
  const ElementFormat length_format{'u', bytes[6] == 1 ? 2U : 4U, false};
  const std::string_view header = bytes.substr(
      8 + length_format.bytes, static_cast<size_t>(length_format.read(bytes.data() + 8)));
  const std::string_view data = bytes.substr(8 + length_format.bytes + header.size());

  NpyArray array{parse_shape(field(header, "shape"), file)};
  const ElementFormat format = parse_format(field(header, "descr"), file);
  const bool fortran = field(header, "fortran_order").starts_with("True");
  double count = 1;
  for (const int64_t size : array.shape)
    count *= static_cast<double>(size);
  if (count * format.bytes != static_cast<double>(data.size()))
    refuse("{}: the shape ({}) takes {} bytes, but the file has {}", file,
           fmt::join(array.shape, ", "), count * format.bytes, data.size());
  require_memory(count * sizeof(double));
  array.values.resize(data.size() / format.bytes);
  for (size_t i = 0; i < array.values.size(); ++i)
    array.values[i] =
        format.read(data.data() + (fortran ? fortran_position(i, array.shape) : i) * format.bytes);
  return array;
}

std::string npy_bytes(const NpyArray& array, ws_type type) {
  const ws_type holder = is_float(type) ? WS_F32 : WS_I8;
  const ws_type stored = type <= WS_F16 || type == WS_U8 ? type : holder;
  const size_t size = bit_size(stored) / 8;
  std::string header = fmt::format(
      "{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", size == 1 ? '|' : '<',
      is_float(stored)        ? 'f'
      : has_negatives(stored) ? 'i'
                              : 'u',
      size, fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  // The data starts at a multiple of 64 bytes, after the magic, the version and the length.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  bytes += header;
  const size_t start = bytes.size();
  bytes.resize(start + array.values.size() * size);
  for (size_t i = 0; i < array.values.size(); ++i)
    write_element(stored, bytes.data() + start, i, array.values[i]);
  return bytes;
}

bool is_npy_file(const std::filesystem::path& file) {
  std::string start(magic.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == magic;
}

} // namespace wavesmith::host
