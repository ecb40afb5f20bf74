// Turns a photo into the input of an ImageNet classifier.
#pragma once

#include <string>
#include <vector>

namespace app {

inline constexpr int kChannels = 3;
inline constexpr int kInputSide = 224;

// Decodes a JPEG or PNG file, turns it upright, scales its short side to 256, keeps the middle, and
// normalizes it. Gives kChannels planes of kInputSide by kInputSide, or throws std::runtime_error.
std::vector<float> LoadPhoto(const std::string& path);

}  // namespace app
