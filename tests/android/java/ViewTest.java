package tests;

import static org.junit.Assert.assertArrayEquals;

import org.junit.Test;
import org.pytorch.IValue;
import org.pytorch.LiteModuleLoader;
import org.pytorch.Module;
import org.pytorch.Tensor;

/** The model only makes a view, so the binding must put each dtype's elements in order itself. */
public class ViewTest {
  private static final long[] SHAPE = {2, 3};

  private final Module view = LiteModuleLoader.load(Data.path("view.ptl"));

  private Tensor transposed(Tensor tensor) {
    Tensor result = view.forward(IValue.from(tensor)).toTensor();
    assertArrayEquals(new long[] {3, 2}, result.shape());
    return result;
  }

  @Test
  public void everyDtypeComesBackInOrder() {
    byte[] bytes = {1, 2, 3, 4, 5, -6};
    byte[] turned = {1, 4, 2, 5, 3, -6};
    assertArrayEquals(turned, transposed(Tensor.fromBlob(bytes, SHAPE)).getDataAsByteArray());
    assertArrayEquals(
        turned, transposed(Tensor.fromBlobUnsigned(bytes, SHAPE)).getDataAsUnsignedByteArray());
    assertArrayEquals(
        new int[] {1, 4, 2, 5, 3, 6},
        transposed(Tensor.fromBlob(new int[] {1, 2, 3, 4, 5, 6}, SHAPE)).getDataAsIntArray());
    assertArrayEquals(
        new long[] {1, 4, 2, 5, 3, 6},
        transposed(Tensor.fromBlob(new long[] {1, 2, 3, 4, 5, 6}, SHAPE)).getDataAsLongArray());
    assertArrayEquals(
        new float[] {1, 4, 2, 5, 3, 6},
        transposed(Tensor.fromBlob(new float[] {1, 2, 3, 4, 5, 6}, SHAPE)).getDataAsFloatArray(),
        0);
    assertArrayEquals(
        new double[] {1, 4, 2, 5, 3, 6},
        transposed(Tensor.fromBlob(new double[] {1, 2, 3, 4, 5, 6}, SHAPE)).getDataAsDoubleArray(),
        0);
    assertArrayEquals(
        new float[] {1, 4, 2, 5, 3, 6},
        transposed(Tensor.fromBlobHalf(new float[] {1, 2, 3, 4, 5, 6}, SHAPE))
            .getDataAsFloatArray(),
        0);
    assertArrayEquals(
        new boolean[] {true, false, true, false, false, true},
        transposed(Tensor.fromBlob(new boolean[] {true, true, false, false, false, true}, SHAPE))
            .getDataAsBooleanArray());
  }

  /** Its result is in native memory. */
  @Test
  public void aLargeMatrixDoesToo() {
    int side = 300;
    long[] values = new long[side * side];
    long[] expected = new long[side * side];
    for (int i = 0; i < values.length; i++) {
      values[i] = i;
      expected[i % side * side + i / side] = i;
    }
    IValue matrix = IValue.from(Tensor.fromBlob(values, new long[] {side, side}));
    assertArrayEquals(expected, view.forward(matrix).toTensor().getDataAsLongArray());
  }
}
