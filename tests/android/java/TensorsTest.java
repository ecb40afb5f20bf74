package tests;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static tests.Data.assertFails;
import static tests.Data.floats;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import org.junit.Test;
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
  public void aShapeThatTheBufferCannotHaveIsRefused() {
    IValue wrapsAround = IValue.from(Tensor.fromBlob(new float[0], new long[] {1 << 16, 1 << 16}));
    IValue flat =
        IValue.from(Tensor.fromBlob(new float[2], new long[] {2}, MemoryFormat.CHANNELS_LAST));
    assertFails(IllegalArgumentException.class, "does not fit", () -> api.forward(wrapsAround));
    assertFails(IllegalArgumentException.class, "ChannelsLast", () -> api.forward(flat));
  }
}
