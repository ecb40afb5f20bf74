#include "app/photo.h"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>

#include "app/exif.h"

#define STBI_FAILURE_USERMSG
#define STBI_NO_STDIO
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb_image.h>
#include <stb_image_resize2.h>

namespace app {
namespace {

constexpr int kScaledSide = 256;
constexpr float kMean[kChannels] = {0.485f, 0.456f, 0.406f};
constexpr float kDeviation[kChannels] = {0.229f, 0.224f, 0.225f};

[[noreturn]] void Refuse(const std::string& path, const std::string& cause) {
  throw std::runtime_error(path + ": " + cause + "\n  Fix: give the path of a JPEG or PNG photo.");
}

std::string ReadFile(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) Refuse(path, std::strerror(errno));
  std::string data;
  char buffer[1 << 16];
  while (const size_t size = std::fread(buffer, 1, sizeof buffer, file.get())) {
    if (data.size() + size > INT_MAX / 4) Refuse(path, "the file is larger than 512 MB");
    data.append(buffer, size);
  }
  if (std::ferror(file.get())) Refuse(path, std::strerror(errno));
  return data;
}

// Gives the part of one side that is kept, from 0 to 1, rounded as torchvision does.
std::pair<double, double> KeptRange(int side, int short_side) {
  const double scaled = std::floor(static_cast<double>(kScaledSide) * side / short_side);
  const double start = std::nearbyint((scaled - kInputSide) / 2);
  return {start / scaled, (start + kInputSide) / scaled};
}

// Gives interleaved RGB values from 0 to 1, or nothing if there is too little memory.
std::vector<float> ScaleAndCrop(const stbi_uc* pixels, int width, int height) {
  const auto [left, right] = KeptRange(width, std::min(width, height));
  const auto [top, bottom] = KeptRange(height, std::min(width, height));
  std::vector<float> square(kInputSide * kInputSide * kChannels);
  STBIR_RESIZE resize;
  stbir_resize_init(&resize, pixels, width, height, 0, square.data(), kInputSide, kInputSide, 0,
                    STBIR_RGB, STBIR_TYPE_UINT8);
  stbir_set_datatypes(&resize, STBIR_TYPE_UINT8, STBIR_TYPE_FLOAT);
  stbir_set_filters(&resize, STBIR_FILTER_CATMULLROM, STBIR_FILTER_CATMULLROM);
  if (!stbir_set_input_subrect(&resize, left, top, right, bottom) ||
      !stbir_resize_extended(&resize)) {
    return {};
  }
  return square;
}

// Gives the index of the stored pixel that shows at (x, y) in the upright square.
int StoredPixel(int x, int y, int orientation) {
  if (orientation >= 5) std::swap(x, y);
  const bool flip_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  return (flip_y ? kInputSide - 1 - y : y) * kInputSide + (flip_x ? kInputSide - 1 - x : x);
}

}  // namespace

std::vector<float> LoadPhoto(const std::string& path) {
  const std::string file = ReadFile(path);
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(file.data()),
                            static_cast<int>(file.size()), &width, &height, nullptr, kChannels),
      stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    Refuse(path, std::string("cannot decode it: ") + (reason && *reason ? reason : "corrupt file"));
  }
  const std::vector<float> square = ScaleAndCrop(pixels.get(), width, height);
  if (square.empty()) Refuse(path, "cannot scale it");

  const int orientation = ExifOrientation(file);
  std::vector<float> planes;
  planes.reserve(square.size());
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < kInputSide; ++y) {
      for (int x = 0; x < kInputSide; ++x) {
        const float value = square[StoredPixel(x, y, orientation) * kChannels + channel];
        planes.push_back((std::clamp(value, 0.0f, 1.0f) - kMean[channel]) / kDeviation[channel]);
      }
    }
  }
  return planes;
}

}  // namespace app
