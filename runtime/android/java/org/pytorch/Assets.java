package org.pytorch;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Loads a model from an app's assets, with no copy of it on the Java heap. */
final class Assets {
  private Assets() {}

  static long load(Object assetManager, String name) {
    AssetManager assets = (AssetManager) assetManager;
    try {
      ByteBuffer mapped = map(assets, name);
      if (mapped != null) {
        return NativePeer.loadMemory(mapped, 0, mapped.capacity(), new byte[0][]);
      }
      try (InputStream stream = assets.open(name)) {
        return NativePeer.loadStream(stream, stream.available());
      }
    } catch (IOException error) {
      throw new IllegalArgumentException("Failed to open asset '" + name + "'", error);
    }
  }

  /** Null for an asset that is compressed or absent. */
  private static ByteBuffer map(AssetManager assets, String name) throws IOException {
    try (AssetFileDescriptor asset = assets.openFd(name);
        FileInputStream file = new FileInputStream(asset.getFileDescriptor())) {
      return file.getChannel()
          .map(FileChannel.MapMode.READ_ONLY, asset.getStartOffset(), asset.getLength());
    } catch (FileNotFoundException notAFile) {
      return null;
    }
  }
}
