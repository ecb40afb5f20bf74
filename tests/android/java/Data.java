package tests;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.BooleanSupplier;
import org.junit.function.ThrowingRunnable;
import org.pytorch.IValue;
import org.pytorch.LiteModuleLoader;
import org.pytorch.Module;
import org.pytorch.Tensor;

/** The tests' files, and what several of the tests do. */
final class Data {
  private Data() {}

  static String path(String name) {
    for (String path : System.getProperty("data").split(":")) {
      if (path.endsWith("/" + name)) {
        return path;
      }
    }
    throw new AssertionError("The test has no file " + name);
  }

  static Module api() {
    return LiteModuleLoader.load(path("api.ptl"));
  }

  /** The values of a float32 .npy file. */
  static float[] npy(String name) throws IOException {
    ByteBuffer file = ByteBuffer.wrap(Files.readAllBytes(Paths.get(path(name))));
    file.order(ByteOrder.LITTLE_ENDIAN).position(10 + file.getShort(8));
    FloatBuffer floats = file.asFloatBuffer();
    float[] values = new float[floats.remaining()];
    floats.get(values);
    return values;
  }

  static IValue vector(float... values) {
    return IValue.from(Tensor.fromBlob(values, new long[] {values.length}));
  }

  static float[] floats(IValue value) {
    return value.toTensor().getDataAsFloatArray();
  }

  static void assertFails(Class<? extends Throwable> type, String text, ThrowingRunnable body) {
    String message = assertThrows(type, body).getMessage();
    assertTrue(message, message.contains(text));
  }

  /** Collects garbage until the condition holds. The test's own time limit ends a wait in vain. */
  static void await(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      System.gc();
      Thread.sleep(10);
    }
  }
}
