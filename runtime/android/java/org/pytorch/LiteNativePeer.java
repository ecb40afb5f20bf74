package org.pytorch;

import java.util.Map;

/** The name by which LiteModuleLoader knows the peer. */
final class LiteNativePeer extends NativePeer {
  LiteNativePeer(String path, Map<String, String> extraFiles, Device device) {
    super(path, extraFiles, device);
  }

  LiteNativePeer(String assetName, Object assetManager, Device device) {
    super(assetName, assetManager, device);
  }
}
