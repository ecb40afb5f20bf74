package tests;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static tests.Data.assertFails;
import static tests.Data.floats;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.ShortBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.util.Random;
import org.junit.Test;
import org.pytorch.DType;
import org.pytorch.IValue;
import org.pytorch.MemoryFormat;
import org.pytorch.Module;
import org.pytorch.Tensor;

/** Whose memory a tensor is in, and in what layout. */
public class TensorsTest {
  private final Module api = Data.api();

  private static IValue wrap(FloatBuffer buffer) {
    return IValue.from(Tensor.fromBlob(buffer, new long[] {buffer.capacity()}));
  }

  @Test
  public void anInputIsNotCopiedAndAResultIs() {
    FloatBuffer buffer = Tensor.allocateFloatBuffer(2).put(new float[] {1, 2});
    IValue before = api.forward(wrap(buffer));
    api.runMethod("zeroed", wrap(buffer));
    assertEquals(0, buffer.get(1), 0);
    assertArrayEquals(new float[] {1, 2}, floats(before), 0);
  }

  @Test
  public void aModelMayWriteToAReadOnlyMapping() throws IOException {
    try (FileChannel file = FileChannel.open(Paths.get(Data.path("x.npy")))) {
      ByteBuffer mapped = file.map(FileChannel.MapMode.READ_ONLY, 0, 8);
      IValue input = wrap(mapped.order(ByteOrder.nativeOrder()).asFloatBuffer());
      float[] stored = floats(input);
      assertArrayEquals(stored, floats(api.forward(input)), 0);
      assertArrayEquals(new float[2], floats(api.runMethod("zeroed", input)), 0);
      assertArrayEquals(stored, floats(input), 0);
    }
  }

  @Test
  public void anUnalignedBufferIsCopied() {
    ByteBuffer bytes = Tensor.allocateByteBuffer(9);
    bytes.position(1);
    IValue input = wrap(bytes.asFloatBuffer().put(new float[] {1, 2}));
    api.runMethod("zeroed", input);
    assertArrayEquals(new float[] {1, 2}, floats(api.forward(input)), 0);
  }

  @Test
  public void emptyTensorsAndScalarsKeepTheirShapes() {
    for (long[] shape : new long[][] {{}, {0}, {2, 0, 3}}) {
      float[] values = shape.length == 0 ? new float[] {5} : new float[0];
      Tensor result = api.forward(IValue.from(Tensor.fromBlob(values, shape))).toTensor();
      assertArrayEquals(shape, result.shape());
      assertArrayEquals(values, result.getDataAsFloatArray(), 0);
    }
  }

  @Test
  public void aViewComesBackAsItsValues() {
    assertArrayEquals(new float[] {-1, 2}, floats(api.runMethod("negated", Data.vector(1, -2))), 0);
    float[] twice = {0, 1, 2, 3, 0, 1, 2, 3};
    assertArrayEquals(twice, floats(api.runMethod("repeated", IValue.from(2))), 0);
  }

  @Test
  public void aResultKeepsAChannelsLastLayout() {
    float[] values = {1, 2, 3, 4, 5, 6};
    Tensor input = Tensor.fromBlob(values, new long[] {1, 2, 1, 3}, MemoryFormat.CHANNELS_LAST);
    Tensor result = api.forward(IValue.from(input)).toTensor();
    assertEquals(MemoryFormat.CHANNELS_LAST, result.memoryFormat());
    assertArrayEquals(values, result.getDataAsFloatArray(), 0);
  }

  @Test
  public void boolsGoBothWays() {
    Tensor mask = api.runMethod("bools").toTensor();
    assertEquals(DType.BOOL, mask.dtype());
    assertArrayEquals(new boolean[] {true, false}, mask.getDataAsBooleanArray());
    final long torchBool = 11;
    assertEquals(torchBool, api.runMethod("dtype_of", IValue.from(mask)).toLong());

    ByteBuffer bytes = Tensor.allocateByteBuffer(2).put(1, (byte) 2);
    IValue input = IValue.from(Tensor.fromBlobBool(bytes, new long[] {2}));
    assertFails(IllegalArgumentException.class, "neither 0 nor 1", () -> api.forward(input));
    assertFails(
        IllegalArgumentException.class,
        "direct",
        () -> Tensor.fromBlobBool(ByteBuffer.allocate(2), new long[] {2}));
  }

  @Test
  public void float16sGoBothWays() {
    Tensor stored = api.runMethod("float16s").toTensor();
    assertEquals(DType.FLOAT16, stored.dtype());
    Tensor own = Tensor.fromBlobHalf(new float[] {0.1f, -65504}, new long[] {2});
    assertArrayEquals(stored.getDataAsHalfArray(), own.getDataAsHalfArray());
    final long torchFloat16 = 5;
    assertEquals(torchFloat16, api.runMethod("dtype_of", IValue.from(own)).toLong());
    assertFails(
        IllegalArgumentException.class,
        "capacity",
        () -> Tensor.fromBlobHalf(new float[3], new long[] {2}));
  }

  /** On every float16, the ties between them, the floats beside those, and random floats. */
  @Test
  public void float16sConvertAsInTheJdk() throws Exception {
    Method widen = Float.class.getMethod("float16ToFloat", short.class);
    Method narrow = Float.class.getMethod("floatToFloat16", float.class);
    int count = 1 << 16;
    ShortBuffer all = Tensor.allocateHalfBuffer(count);
    for (int i = 0; i < count; i++) {
      all.put((short) i);
    }
    float[] wide = Tensor.fromBlobHalf(all, new long[] {count}).getDataAsFloatArray();
    Random random = new Random(0);
    for (int i = 0; i < count; i++) {
      assertEquals(widen.invoke(null, (short) i), Float.valueOf(wide[i]));
      float tie = Math.abs(wide[i]) == 65504 ? 65520 : (wide[i] + wide[(i + 1) % count]) / 2;
      float any = Float.intBitsToFloat(random.nextInt());
      float[] values = {wide[i], tie, Math.nextUp(tie), Math.nextDown(tie), any};
      float[] rounded = Tensor.fromBlobHalf(values, new long[] {5}).getDataAsFloatArray();
      for (int j = 0; j < values.length; j++) {
        assertEquals(widen.invoke(null, narrow.invoke(null, values[j])), Float.valueOf(rounded[j]));
      }
    }
  }

  /** The JVM's direct buffers are capped at the size of its heap, as Android's are. */
  @Test
  public void aResultMayBeLargerThanTheJavaHeap() {
    long rows = Runtime.getRuntime().maxMemory() / 16 + 1;
    IValue large = api.runMethod("repeated", IValue.from(rows));
    assertArrayEquals(new long[] {rows, 4}, large.toTensor().shape());
    assertArrayEquals(new float[] {0, 1, 2, 3}, floats(api.runMethod("last_row", large)), 0);
  }

  @Test
  public void aShapeThatTheBufferCannotHaveIsRefused() {
    IValue wrapsAround = IValue.from(Tensor.fromBlob(new float[0], new long[] {1 << 16, 1 << 16}));
    IValue flat =
        IValue.from(Tensor.fromBlob(new float[2], new long[] {2}, MemoryFormat.CHANNELS_LAST));
    assertFails(IllegalArgumentException.class, "does not fit", () -> api.forward(wrapsAround));
    assertFails(IllegalArgumentException.class, "ChannelsLast", () -> api.forward(flat));
  }
}
