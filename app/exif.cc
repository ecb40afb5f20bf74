#include "app/exif.h"

#include <cstddef>
#include <cstdint>

namespace app {
namespace {

constexpr int kUpright = 1;
constexpr uint32_t kStartOfImage = 0xffd8;
constexpr uint32_t kStartOfScan = 0xffda;
constexpr uint32_t kApp1 = 0xffe1;
constexpr uint32_t kOrientationTag = 0x0112;
constexpr size_t kEntryBytes = 12;
constexpr std::string_view kExifHeader("Exif\0\0", 6);

// Gives 0 for a number that is not wholly inside `data`.
uint32_t ReadNumber(std::string_view data, uint64_t offset, size_t bytes, bool big_endian = true) {
  if (offset + bytes > data.size()) return 0;
  uint32_t value = 0;
  for (size_t i = 0; i < bytes; ++i) {
    value = value << 8 | static_cast<uint8_t>(data[offset + (big_endian ? i : bytes - 1 - i)]);
  }
  return value;
}

int TiffOrientation(std::string_view tiff) {
  const bool big_endian = tiff.substr(0, 2) == "MM";
  const uint64_t directory = ReadNumber(tiff, 4, 4, big_endian);
  const uint32_t entries = ReadNumber(tiff, directory, 2, big_endian);
  for (uint32_t i = 0; i < entries; ++i) {
    const uint64_t entry = directory + 2 + i * kEntryBytes;
    if (ReadNumber(tiff, entry, 2, big_endian) != kOrientationTag) continue;
    const uint32_t value = ReadNumber(tiff, entry + 8, 2, big_endian);
    if (value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return kUpright;
}

}  // namespace

int ExifOrientation(std::string_view file) {
  if (ReadNumber(file, 0, 2) != kStartOfImage) return kUpright;
  for (size_t offset = 2;;) {
    const uint32_t marker = ReadNumber(file, offset, 2);
    const uint32_t length = ReadNumber(file, offset + 2, 2);  // Counts its own two bytes.
    if (marker == kStartOfScan || length < 2) return kUpright;
    const std::string_view segment = file.substr(offset + 4, length - 2);
    if (marker == kApp1 && segment.substr(0, kExifHeader.size()) == kExifHeader) {
      return TiffOrientation(segment.substr(kExifHeader.size()));
    }
    offset += 2 + length;
  }
}

}  // namespace app
