package org.pytorch;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A {@code ptmobile::Model}, in place of PyTorch's fbjni class of this name. The constructors
 * ignore the device, as those of PyTorch's lite library do.
 */
class NativePeer implements INativePeer {
  static {
    System.loadLibrary("pytorch_jni_lite");
  }

  private final Ownership model;
  private volatile boolean destroyed;

  NativePeer(String path, Map<String, String> extraFiles, Device device) {
    String[] names =
        extraFiles == null ? new String[0] : extraFiles.keySet().toArray(new String[0]);
    byte[][] files = new byte[names.length][];
    for (int i = 0; i < names.length; i++) {
      files[i] = Marshal.bytes(names[i]);
    }
    model = new Ownership(this, loadFile(pathBytes(path), files));
    for (int i = 0; i < names.length; i++) {
      extraFiles.put(names[i], Marshal.text(files[i]));
    }
  }

  /** The manager is an Object so that this class loads on a JVM that has no Android classes. */
  NativePeer(String assetName, Object assetManager, Device device) {
    model = new Ownership(this, Assets.load(assetManager, assetName));
  }

  static List<String> missingOperators(String path) {
    List<String> names = new ArrayList<>();
    for (byte[] name : findMissing(pathBytes(path))) {
      names.add(Marshal.text(name));
    }
    return names;
  }

  @Override
  public IValue forward(IValue... inputs) {
    return runMethod("forward", inputs);
  }

  @Override
  public synchronized IValue runMethod(String methodName, IValue... inputs) {
    if (destroyed) {
      throw new IllegalStateException("The module was destroyed");
    }
    return call(model.address, Marshal.bytes(methodName), inputs);
  }

  /** Waits for the call in progress. Those that wait for their turn then throw. */
  @Override
  public void resetNative() {
    if (Thread.holdsLock(this)) {
      throw new IllegalStateException("A module cannot be destroyed from inside its own call");
    }
    destroyed = true;
    synchronized (this) {
      model.free();
    }
  }

  private static byte[] pathBytes(String path) {
    if (path.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("The model's path holds a NUL");
    }
    return Marshal.bytes(path);
  }

  /** Replaces each name in {@code extraFiles} with that file's contents. */
  private static native long loadFile(byte[] path, byte[][] extraFiles);

  static native long loadBuffer(ByteBuffer direct);

  static native long loadStream(InputStream stream, int expectedBytes) throws IOException;

  static native void free(long model);

  private static native byte[][] findMissing(byte[] path);

  /** Not static: as an argument, this object cannot be collected before the call ends. */
  private native IValue call(long model, byte[] method, IValue[] inputs);
}
