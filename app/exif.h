// Reads which way up a camera was held. stb_image skips this tag. libexif reads it, but is under
// the LGPL, which an app that starts from this example could not link statically without terms.
#pragma once

#include <string_view>

namespace app {

// Gives the Exif orientation of a JPEG file, 1 to 8. Anything else is upright, which is 1.
int ExifOrientation(std::string_view file);

}  // namespace app
