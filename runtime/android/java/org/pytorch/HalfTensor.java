package org.pytorch;

import java.nio.Buffer;
import java.nio.ShortBuffer;
import java.util.Arrays;

/**
 * A tensor of dtype torch.float16. Each element is a short that holds the number's bits. Java has
 * no conversion of its own before version 20, nor Android before API level 26.
 */
final class HalfTensor extends Tensor {
  private static final int SIGN = 0x8000;
  private static final int INFINITY = 0x7c00;
  private static final int NAN = 0x7e00;
  private static final int FRACTION_BITS = 10;
  private static final int MIN_EXPONENT = -14;

  private final ShortBuffer data;

  HalfTensor(ShortBuffer data, long[] shape, MemoryFormat memoryFormat) {
    super(shape, memoryFormat);
    this.data = data;
  }

  static ShortBuffer toBuffer(float[] values) {
    ShortBuffer buffer = allocateHalfBuffer(values.length);
    for (int i = 0; i < values.length; i++) {
      buffer.put(i, toBits(values[i]));
    }
    return buffer;
  }

  /** Rounds to the nearest, and a tie to even. */
  private static short toBits(float value) {
    int sign = (Float.floatToRawIntBits(value) >>> 16) & SIGN;
    if (Float.isNaN(value)) {
      return (short) (sign | NAN);
    }
    int exponent = Math.max(Math.getExponent(value), MIN_EXPONENT);
    // The steps include the leading 1, which adds itself to the exponent, as a carry does.
    long steps = (int) Math.rint(Math.scalb(Math.abs(value), FRACTION_BITS - exponent));
    return (short) (sign | Math.min(((exponent - MIN_EXPONENT) << FRACTION_BITS) + steps, INFINITY));
  }

  private static float fromBits(short bits) {
    int magnitude = bits & (SIGN - 1);
    float value = magnitude == INFINITY ? Float.POSITIVE_INFINITY : Float.NaN;
    if (magnitude < INFINITY) {
      int above = Math.max((magnitude >> FRACTION_BITS) - 1, 0);
      float steps = magnitude - (above << FRACTION_BITS);
      value = Math.scalb(steps, above + MIN_EXPONENT - FRACTION_BITS);
    }
    return bits < 0 ? -value : value;
  }

  @Override
  public DType dtype() {
    return DType.FLOAT16;
  }

  @Override
  Buffer getRawDataBuffer() {
    return data;
  }

  @Override
  public short[] getDataAsHalfArray() {
    short[] bits = new short[data.capacity()];
    data.rewind();
    data.get(bits);
    return bits;
  }

  @Override
  public float[] getDataAsFloatArray() {
    float[] values = new float[data.capacity()];
    for (int i = 0; i < values.length; i++) {
      values[i] = fromBits(data.get(i));
    }
    return values;
  }

  @Override
  public String toString() {
    return "Tensor(" + Arrays.toString(shape) + ", dtype=torch.float16)";
  }
}
