package org.pytorch;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;

/**
 * Frees something native once: when asked, or when its owner has been collected. Android has no
 * {@code java.lang.ref.Cleaner} before API level 33.
 */
abstract class Ownership extends PhantomReference<Object> {
  private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();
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
                // Owners can be collected for as long as the process lives.
              }
            }
          }
        };
    thread.setDaemon(true);
    thread.start();
  }

  final long address;

  /** A subclass must hold no reference to the owner. If this throws, nothing is ever freed. */
  Ownership(Object owner, long address) {
    super(owner, COLLECTED);
    this.address = address;
    try {
      LIVE.add(this);
    } catch (OutOfMemoryError error) {
      LIVE.remove(this);
      throw error;
    }
  }

  final void free() {
    if (LIVE.remove(this)) {
      release();
    }
  }

  abstract void release();
}
