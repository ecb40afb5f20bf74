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

  private static final class Model extends Ownership {
    Model(NativePeer peer, long address) {
      super(peer, address);
    }

    @Override
    void release() {
      NativePeer.free(address);
    }
  }

  private final Model model;
  private volatile boolean destroyed;

  NativePeer(String path, Map<String, String> extraFiles, Device device) {
    ExtraFiles files = new ExtraFiles(extraFiles);
    model = new Model(this, loadFile(pathBytes(path), files.slots));
    files.store();
  }

  NativePeer(ByteBuffer buffer, Map<String, String> extraFiles) {
    ExtraFiles files = new ExtraFiles(extraFiles);
    ModelBytes bytes = new ModelBytes(buffer);
    model = new Model(this, loadMemory(bytes.source, bytes.offset, bytes.size, files.slots));
    files.store();
  }

  /** The manager is an Object so that this class loads on a JVM that has no Android classes. */
  NativePeer(String assetName, Object assetManager, Device device) {
    model = new Model(this, Assets.load(assetManager, assetName));
  }

  static List<String> missingOperators(String path) {
    return texts(findMissing(pathBytes(path)));
  }

  static List<String> missingOperators(ByteBuffer buffer) {
    ModelBytes bytes = new ModelBytes(buffer);
    return texts(findMissingInMemory(bytes.source, bytes.offset, bytes.size));
  }

  @Override
  public IValue forward(IValue... inputs) {
    return runMethod("forward", inputs);
  }

  @Override
  public IValue runMethod(String methodName, IValue... inputs) {
    return run(null, methodName, inputs);
  }

  @Override
  public synchronized IValue run(Cancellation cancellation, String methodName, IValue[] inputs) {
    if (destroyed) {
      throw new IllegalStateException("The module was destroyed");
    }
    return call(model.address, Marshal.bytes(methodName), inputs, cancellation);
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

  private static List<String> texts(byte[][] names) {
    List<String> texts = new ArrayList<>();
    for (byte[] name : names) {
      texts.add(Marshal.text(name));
    }
    return texts;
  }

  private static byte[] pathBytes(String path) {
    if (path.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("The model's path holds a NUL");
    }
    return Marshal.bytes(path);
  }

  private static native long loadFile(byte[] path, byte[][] extraFiles);

  /** The source is a direct buffer or a {@code byte[]}. */
  static native long loadMemory(Object source, int offset, int size, byte[][] extraFiles);

  static native long loadStream(InputStream stream, int expectedBytes) throws IOException;

  static native void free(long model);

  private static native byte[][] findMissing(byte[] path);

  private static native byte[][] findMissingInMemory(Object source, int offset, int size);

  /** Not static: as an argument, this object cannot be collected before the call ends. */
  private native IValue call(long model, byte[] method, IValue[] inputs, Cancellation cancellation);
}
