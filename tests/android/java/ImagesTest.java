package tests;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.pytorch.torchvision.TensorImageUtils.bitmapToFloat32Tensor;
import static org.pytorch.torchvision.TensorImageUtils.imageYUV420CenterCropToFloat32Tensor;
import static org.pytorch.torchvision.TensorImageUtils.imageYUV420CenterCropToFloatBuffer;
import static tests.Data.assertFails;

import android.graphics.Bitmap;
import android.graphics.ImageFormat;
import android.media.Image;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import org.junit.Test;
import org.pytorch.MemoryFormat;
import org.pytorch.Tensor;

/** TensorImageUtils, on bitmaps and camera frames that the test makes. */
public class ImagesTest {
  // With these, a tensor holds values from 0 to 255.
  private static final float[] MEAN = {0, 0, 0};
  private static final float[] STD = {1 / 255f, 1 / 255f, 1 / 255f};
  private static final int MARGIN = 4096;

  private static final class Frame extends Image {
    final int width;
    final int height;
    final Plane[] planes;

    /** Rows have padding, and the colour planes a pixel stride of 2, as from most cameras. */
    Frame(int width, int height, int y, int u, int v) {
      this.width = width;
      this.height = height;
      planes = new Plane[] {
          plane(width, height, 1, y), plane((width + 1) / 2, (height + 1) / 2, 2, u),
          plane((width + 1) / 2, (height + 1) / 2, 2, v)};
    }

    @Override
    public int getFormat() {
      return ImageFormat.YUV_420_888;
    }

    @Override
    public int getWidth() {
      return width;
    }

    @Override
    public int getHeight() {
      return height;
    }

    @Override
    public Plane[] getPlanes() {
      return planes;
    }
  }

  /** Zeros lie between its pixels and around its buffer, which ends with the last pixel. */
  private static Image.Plane plane(int width, int height, int pixelStride, int value) {
    int rowStride = width * pixelStride + 5;
    int length = (height - 1) * rowStride + (width - 1) * pixelStride + 1;
    ByteBuffer around = ByteBuffer.allocateDirect(length + 2 * MARGIN);
    around.position(MARGIN).limit(MARGIN + length);
    ByteBuffer buffer = around.slice();
    for (int i = 0; i < width * height; i++) {
      buffer.put(i / width * rowStride + i % width * pixelStride, (byte) value);
    }
    return plane(buffer, rowStride, pixelStride);
  }

  private static Image.Plane plane(ByteBuffer buffer, int rowStride, int pixelStride) {
    return new Image.Plane() {
      @Override
      public int getRowStride() {
        return rowStride;
      }

      @Override
      public int getPixelStride() {
        return pixelStride;
      }

      @Override
      public ByteBuffer getBuffer() {
        return buffer;
      }
    };
  }

  private static float[] convert(Image image, int degrees, int width, int height) {
    return imageYUV420CenterCropToFloat32Tensor(image, degrees, width, height, MEAN, STD)
        .getDataAsFloatArray();
  }

  @Test
  public void aBitmapIsNormalisedInEitherLayout() {
    Bitmap bitmap = new Bitmap() {
      @Override
      public int getWidth() {
        return 2;
      }

      @Override
      public int getHeight() {
        return 1;
      }

      @Override
      public void getPixels(int[] out, int offset, int stride, int x, int y, int w, int h) {
        System.arraycopy(new int[] {0xFF010203, 0xFF040506}, 0, out, offset, 2);
      }
    };
    Tensor planar = bitmapToFloat32Tensor(bitmap, MEAN, STD);
    assertArrayEquals(new long[] {1, 3, 1, 2}, planar.shape());
    assertArrayEquals(new float[] {1, 4, 2, 5, 3, 6}, planar.getDataAsFloatArray(), 1e-4f);
    Tensor packed = bitmapToFloat32Tensor(bitmap, MEAN, STD, MemoryFormat.CHANNELS_LAST);
    assertArrayEquals(new float[] {1, 2, 3, 4, 5, 6}, packed.getDataAsFloatArray(), 1e-4f);
  }

  /** BT.601 gives Y 81, U 90 and V 240 for red. */
  @Test
  public void aFrameBecomesRgbInEitherLayout() {
    Image red = new Frame(4, 2, 81, 90, 240);
    assertArrayEquals(new float[] {255, 255, 0, 0, 0, 0}, convert(red, 0, 2, 1), 1.5f);
    Tensor packed =
        imageYUV420CenterCropToFloat32Tensor(red, 0, 2, 1, MEAN, STD, MemoryFormat.CHANNELS_LAST);
    assertArrayEquals(new float[] {255, 0, 0, 255, 0, 0}, packed.getDataAsFloatArray(), 1.5f);
  }

  /** Where the frame's one white pixel ends up. PyTorch's quarter turns are mirror images. */
  @Test
  public void theCentreIsCroppedAndTurnedAsInPyTorch() {
    Frame frame = new Frame(4, 2, 16, 128, 128);
    frame.planes[0].getBuffer().put(1, (byte) 235);
    int[][] places = {{0, 0}, {90, 2}, {180, 3}, {270, 1}};
    for (int[] place : places) {
      float[] expected = new float[12];
      for (int channel = 0; channel < 3; channel++) {
        expected[4 * channel + place[1]] = 255;
      }
      assertArrayEquals(expected, convert(frame, place[0], 2, 2), 1.5f);
    }
  }

  /** Any byte but one of the frame's own would show as a pixel that is not white. */
  @Test
  public void noSizeOrRotationReadsOutsideTheFrame() {
    int refused = 0;
    for (Image white :
         new Image[] {new Frame(12, 8, 235, 128, 128), new Frame(7, 9, 235, 128, 128)}) {
      for (int degrees = 0; degrees < 360; degrees += 90) {
        for (int size = 0; size < 14 * 14; size++) {
          int width = 1 + size % 14;
          int height = 1 + size / 14;
          try {
            for (float value : convert(white, degrees, width, height)) {
              assertEquals(255, value, 1.5f);
            }
          } catch (IllegalArgumentException outside) {
            // One so narrow that its crop is empty has no pixel to start from.
            boolean sliver = Math.max(width, height) > 7 * Math.min(width, height);
            assertTrue(width + "x" + height, degrees % 180 != 0 && width != height || sliver);
            refused++;
          }
        }
      }
    }
    assertTrue(refused > 0);
  }

  @Test
  public void aBufferThatTheConversionCannotUseIsRefused() {
    Class<IllegalArgumentException> type = IllegalArgumentException.class;
    Frame frame = new Frame(4, 4, 0, 0, 0);
    FloatBuffer direct = Tensor.allocateFloatBuffer(12);
    for (FloatBuffer out :
         new FloatBuffer[] {FloatBuffer.allocate(12), direct.asReadOnlyBuffer()}) {
      assertFails(
          type, "output",
          () -> imageYUV420CenterCropToFloatBuffer(frame, 0, 2, 2, MEAN, STD, out, 0));
    }
    assertFails(
        type, "offset",
        () -> imageYUV420CenterCropToFloatBuffer(frame, 0, 2, 2, MEAN, STD, direct, -1));
    for (ByteBuffer buffer :
         new ByteBuffer[] {ByteBuffer.allocate(99), ByteBuffer.allocateDirect(15)}) {
      frame.planes[0] = plane(buffer, 4, 1);
      assertFails(type, "plane", () -> convert(frame, 0, 4, 4));
    }
  }
}
