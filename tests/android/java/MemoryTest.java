package tests;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Collections;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import org.junit.runners.MethodSorters;
import org.pytorch.IValue;
import org.pytorch.LiteModuleLoader;
import org.pytorch.Module;
import org.pytorch.PyTorchAndroid;
import org.pytorch.Tensor;

/** Calls leave nothing behind, on the Java heap or outside it. */
@FixMethodOrder(MethodSorters.NAME_ASCENDING) // Large results, freed late, would hide a leak.
public class MemoryTest {
  private static final int CALLS = 100_000;
  private static final int BATCH = 10_000;
  // Below what one leaked allocation for each call would take, in either heap.
  private static final long MAX_GROWTH = 15 * CALLS;

  @Rule public final Timeout timeout = Timeout.seconds(800);

  private static long residentBytes() throws Exception {
    for (String line : Files.readAllLines(Paths.get("/proc/self/status"))) {
      if (line.startsWith("RssAnon:")) {
        return 1024 * Long.parseLong(line.replaceAll("\\D", ""));
      }
    }
    throw new AssertionError("This kernel does not give RssAnon");
  }

  private static long heapBytes() {
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  /** Ends once the batch's direct buffers have been freed, which another thread does. */
  private static void batch(Runnable call) throws InterruptedException {
    for (int i = 0; i < BATCH; i++) {
      call.run();
    }
    for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
      Data.await(() -> pool.getCount() < 100);
    }
    System.gc();
  }

  private static void assertFlat(int calls, Runnable call) throws Exception {
    batch(call);
    batch(call);
    long resident = residentBytes();
    long heap = heapBytes();
    for (int done = 0; done < calls; done += BATCH) {
      batch(call);
    }
    resident = residentBytes() - resident;
    heap = heapBytes() - heap;
    String growth =
        "After " + calls + " calls: " + resident + " bytes resident, " + heap + " of heap";
    System.out.println(growth);
    assertTrue(growth, resident < MAX_GROWTH && heap < MAX_GROWTH);
  }

  @Test
  public void callsOfAModel() throws Exception {
    PyTorchAndroid.setNumThreads(1);
    Module module = LiteModuleLoader.load(Data.path("prepacked/model.ptl"));
    float[] x = Data.npy("x.npy");
    float[] y = Data.npy("y.npy");
    assertFlat(CALLS, () -> {
      IValue input = IValue.from(Tensor.fromBlob(x, new long[] {1, 3, 8, 8}));
      assertArrayEquals(y, Data.floats(module.forward(input)), 1e-5f);
    });
  }

  /** They make almost no garbage, so the collector would not run by itself. */
  @Test
  public void largeResultsDoNotPileUp() throws Exception {
    Module api = Data.api();
    long megabyte = 1 << 20;
    long before = residentBytes();
    long peak = 0;
    for (int i = 0; i < 100; i++) {
      api.runMethod("repeated", IValue.from(16 * megabyte / 16));
      peak = Math.max(peak, residentBytes() - before);
    }
    assertTrue("The peak is " + peak, peak < 500 * megabyte);
  }

  @Test
  public void containersAndFailures() throws Exception {
    Module api = Data.api();
    IValue dict =
        IValue.dictStringKeyFrom(Collections.singletonMap("key", IValue.listFrom(1L, 2L)));
    IValue broken = IValue.tupleFrom(Data.vector(1), dict, null);
    assertFlat(CALLS / 2, () -> {
      api.forward(IValue.tupleFrom(Data.vector(1), dict));
      assertThrows(NullPointerException.class, () -> api.forward(broken));
    });
  }
}
