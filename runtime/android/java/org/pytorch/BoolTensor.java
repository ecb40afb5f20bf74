package org.pytorch;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A tensor of dtype torch.bool. Each element is a byte that is 0 or 1. */
final class BoolTensor extends Tensor {
  private final ByteBuffer data;

  BoolTensor(ByteBuffer data, long[] shape, MemoryFormat memoryFormat) {
    super(shape, memoryFormat);
    this.data = data;
  }

  static ByteBuffer toBuffer(boolean[] values) {
    ByteBuffer buffer = allocateByteBuffer(values.length);
    for (int i = 0; i < values.length; i++) {
      buffer.put(i, (byte) (values[i] ? 1 : 0));
    }
    return buffer;
  }

  @Override
  public DType dtype() {
    return DType.BOOL;
  }

  @Override
  Buffer getRawDataBuffer() {
    return data;
  }

  @Override
  public boolean[] getDataAsBooleanArray() {
    boolean[] values = new boolean[data.capacity()];
    for (int i = 0; i < values.length; i++) {
      values[i] = data.get(i) != 0;
    }
    return values;
  }

  @Override
  public String toString() {
    return "Tensor(" + Arrays.toString(shape) + ", dtype=torch.bool)";
  }
}
