package tests;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static tests.Data.assertFails;
import static tests.Data.floats;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.Test;
import org.pytorch.Device;
import org.pytorch.IValue;
import org.pytorch.LiteModuleLoader;
import org.pytorch.MemoryFormat;
import org.pytorch.Module;
import org.pytorch.PyTorchAndroid;
import org.pytorch.Tensor;

/** Loading, and a real model's results against those of eager PyTorch. */
public class ModelTest {
  private static final String MODEL = Data.path("prepacked/model.ptl");
  private static final long[] SHAPE = {1, 3, 8, 8};

  static void assertMatchesEager(Module module) throws IOException {
    IValue x = IValue.from(Tensor.fromBlob(Data.npy("x.npy"), SHAPE));
    assertArrayEquals(Data.npy("y.npy"), floats(module.forward(x)), 1e-5f);
  }

  @Test
  public void bothLoadersMatchEagerPyTorch() throws IOException {
    assertMatchesEager(LiteModuleLoader.load(MODEL));
    assertMatchesEager(Module.load(MODEL));
  }

  private static byte[] read(String name) throws IOException {
    return Files.readAllBytes(Paths.get(Data.path(name)));
  }

  @Test
  public void aModelLoadsFromAnArrayThatMayThenBeWiped() throws IOException {
    byte[] bytes = read("prepacked/model.ptl");
    Module module = LiteModuleLoader.load(bytes);
    Arrays.fill(bytes, (byte) 0);
    assertMatchesEager(module);
    assertFails(RuntimeException.class, "not a model", () -> LiteModuleLoader.load(bytes));
  }

  @Test
  public void aModelLoadsFromPartOfAnyKindOfBuffer() throws IOException {
    byte[] bytes = read("prepacked/model.ptl");
    int size = bytes.length + 9;
    ByteBuffer[] buffers = {ByteBuffer.allocate(size), ByteBuffer.allocateDirect(size)};
    for (ByteBuffer whole : buffers) {
      whole.position(2);
      ByteBuffer part = whole.slice();
      part.put((byte) 7).put(bytes).flip().position(1);
      for (ByteBuffer buffer : Arrays.asList(part, part.asReadOnlyBuffer())) {
        assertMatchesEager(LiteModuleLoader.load(buffer));
        assertEquals(bytes.length, buffer.remaining());
      }
      whole.position(size);
      assertFails(RuntimeException.class, "model in memory", () -> LiteModuleLoader.load(whole));
    }
  }

  @Test
  public void aModelInMemoryHasItsExtraFilesAndMissingOperators() throws IOException {
    Map<String, String> files = new HashMap<>(Collections.singletonMap("naïve.txt", ""));
    LiteModuleLoader.load(ByteBuffer.wrap(read("api.ptl")), files);
    assertEquals("a\0b 😀", files.get("naïve.txt"));
    assertTrue(
        LiteModuleLoader.missingOperators(read("lstm/model.ptl")).contains("aten::lstm.input"));
  }

  @Test
  public void aChannelsLastInputGivesTheSameResult() throws IOException {
    float[] planar = Data.npy("x.npy");
    float[] interleaved = new float[planar.length];
    for (int i = 0; i < planar.length; i++) {
      interleaved[i % 64 * 3 + i / 64] = planar[i];
    }
    IValue x = IValue.from(Tensor.fromBlob(interleaved, SHAPE, MemoryFormat.CHANNELS_LAST));
    assertArrayEquals(Data.npy("y.npy"), floats(LiteModuleLoader.load(MODEL).forward(x)), 1e-5f);
  }

  @Test
  public void extraFilesAreReadAndAnAbsentOneIsEmpty() {
    Map<String, String> files = new HashMap<>();
    files.put("naïve.txt", null);
    files.put("absent", "stale");
    LiteModuleLoader.load(Data.path("api.ptl"), files, Device.CPU);
    assertEquals("a\0b 😀", files.get("naïve.txt"));
    assertEquals("", files.get("absent"));
  }

  @Test
  public void missingOperatorsAreListedAndStopTheLoad() {
    String other = Data.path("lstm/model.ptl");
    List<String> missing = LiteModuleLoader.missingOperators(other);
    List<String> some = Arrays.asList("aten::embedding", "aten::gru.input", "aten::lstm.input");
    assertTrue(missing.toString(), missing.containsAll(some));
    assertFails(RuntimeException.class, "aten::lstm.input", () -> LiteModuleLoader.load(other));
    assertEquals(Collections.emptyList(), LiteModuleLoader.missingOperators(MODEL));
  }

  @Test
  public void aBadFileIsAnException() {
    String npy = Data.path("x.npy");
    assertFails(RuntimeException.class, "😀: cannot open", () -> LiteModuleLoader.load("😀"));
    assertFails(RuntimeException.class, "not a model", () -> LiteModuleLoader.load(npy));
    assertFails(
        RuntimeException.class, "not a model", () -> LiteModuleLoader.missingOperators(npy));
    assertFails(IllegalArgumentException.class, "NUL", () -> LiteModuleLoader.load(MODEL + "\0x"));
  }

  @Test
  public void aWrongInputIsAnExceptionAndTheModelStillWorks() throws IOException {
    Module module = LiteModuleLoader.load(MODEL);
    assertFails(RuntimeException.class, "'x' is missing", () -> module.forward());
    assertFails(RuntimeException.class, "Tensor", () -> module.forward(IValue.from("text")));
    assertFails(RuntimeException.class, "forward", () -> module.forward(Data.vector(1, 2)));
    assertFails(IllegalArgumentException.class, "scaled", () -> module.runMethod("absent"));
    assertMatchesEager(module);
  }

  @Test
  public void theThreadCountReachesTheRuntime() throws IOException {
    for (int count : new int[] {3, 1}) {
      PyTorchAndroid.setNumThreads(count);
      assertEquals(count, Data.api().runMethod("threads").toLong());
      assertMatchesEager(LiteModuleLoader.load(MODEL));
    }
    assertFails(RuntimeException.class, "1024", () -> PyTorchAndroid.setNumThreads(1 << 30));
  }

  @Test
  public void everyCppExceptionBecomesAJavaOne() {
    Module api = Data.api();
    assertFails(
        OutOfMemoryError.class, "native", () -> api.runMethod("fail", IValue.from("memory")));
    assertFails(RuntimeException.class, "C++", () -> api.runMethod("fail", IValue.from("number")));
    assertFails(
        RuntimeException.class, "😀 \uFFFD", () -> api.runMethod("fail", IValue.from("😀")));
  }
}
