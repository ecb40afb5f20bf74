package org.pytorch;

/**
 * Lets any thread end the calls that it is given to. It stays cancelled, so a call that starts late
 * ends too.
 */
public final class Cancellation {
  static {
    System.loadLibrary("pytorch_jni_lite");
  }

  private static final class Flag extends Ownership {
    Flag(Cancellation owner, long address) {
      super(owner, address);
    }

    @Override
    void release() {
      Cancellation.free(address);
    }
  }

  private final long address = new Flag(this, create()).address;
  private volatile boolean cancelled;

  /**
   * Returns at once. Each call throws a {@link java.util.concurrent.CancellationException} in place
   * of its next operator.
   */
  public void cancel() {
    cancelled = true;
    set(address);
  }

  public boolean isCancelled() {
    return cancelled;
  }

  private static native long create();

  /** Not static: as an argument, this object cannot be collected before the call ends. */
  private native void set(long address);

  private static native void free(long address);
}
