package org.pytorch;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;

/**
 * Frees a native model once: when asked, or when its peer has been collected. Android has no {@code
 * java.lang.ref.Cleaner} before API level 33.
 */
final class Ownership extends PhantomReference<NativePeer> {
  private static final ReferenceQueue<NativePeer> COLLECTED = new ReferenceQueue<>();
  private static final Set<Ownership> LIVE = Collections.synchronizedSet(new HashSet<Ownership>());

  static {
    Thread thread =
        new Thread("pytorch-free") {
          @Override
          public void run() {
            while (true) {
              try {
                ((Ownership) COLLECTED.remove()).free();
              } catch (InterruptedException ignored) {
                // Models can be collected for as long as the process lives.
              }
            }
          }
        };
    thread.setDaemon(true);
    thread.start();
  }

  final long address;

  Ownership(NativePeer peer, long address) {
    super(peer, COLLECTED);
    this.address = address;
    LIVE.add(this);
  }

  void free() {
    if (LIVE.remove(this)) {
      NativePeer.free(address);
    }
  }
}
