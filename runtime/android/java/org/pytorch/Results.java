package org.pytorch;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Makes the tensors of results, and frees the native memory of the large ones. */
final class Results {
  private static final long LEAST_BETWEEN_COLLECTIONS = 64 << 20;

  /** The bytes that were taken since the last request to collect, less those freed since. */
  private static long uncollected;

  private static final class Memory extends Ownership {
    private final int bytes;

    Memory(Object owner, long address, int bytes) {
      super(owner, address);
      this.bytes = bytes;
    }

    @Override
    void release() {
      Results.free(address);
      count(-bytes);
    }
  }

  private Results() {}

  /**
   * Called from native code. Unless it throws, it takes over {@code memory}, which is where the
   * buffer's bytes are, or 0 if they are Java's own.
   */
  static Tensor tensor(ByteBuffer data, long[] shape, int dtype, int format, long memory) {
    Tensor tensor =
        Tensor.nativeNewTensor(data.order(ByteOrder.nativeOrder()), shape, dtype, format);
    if (memory != 0) {
      if (count(data.capacity())) {
        // Unlike System.gc(), Android does not put this off.
        Runtime.getRuntime().gc();
      }
      // The tensor's own buffer, since a model may keep that. It may be a view that does not refer
      // to `data`.
      new Memory(tensor.getRawDataBuffer(), memory, data.capacity());
    }
    return tensor;
  }

  /**
   * Gives whether it is time to collect. The collector does not see native memory, so by itself it
   * might not run before that is used up. A larger heap takes longer, and is collected less often.
   */
  private static synchronized boolean count(long bytes) {
    uncollected = Math.max(0, uncollected + bytes);
    if (uncollected < Math.max(LEAST_BETWEEN_COLLECTIONS, Runtime.getRuntime().totalMemory())) {
      return false;
    }
    uncollected = 0;
    return true;
  }

  private static native void free(long memory);
}
