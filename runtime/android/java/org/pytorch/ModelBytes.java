package org.pytorch;

import java.nio.ByteBuffer;

/** The bytes from a buffer's position to its limit, in a form that native code can read. */
final class ModelBytes {
  /** A direct buffer or a {@code byte[]}. */
  final Object source;

  final int offset;
  final int size;

  ModelBytes(ByteBuffer shared) {
    // Another thread cannot move the position or the limit of a duplicate.
    ByteBuffer buffer = shared.duplicate();
    size = buffer.remaining();
    if (buffer.isDirect() && size > 0) {
      source = buffer;
      offset = buffer.position();
    } else if (buffer.hasArray()) {
      source = buffer.array();
      offset = buffer.arrayOffset() + buffer.position();
    } else {
      byte[] copy = new byte[size];
      buffer.get(copy);
      source = copy;
      offset = 0;
    }
  }
}
