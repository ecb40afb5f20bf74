package tests;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static tests.Data.assertFails;
import static tests.Data.await;
import static tests.Data.floats;

import java.lang.ref.WeakReference;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import org.pytorch.Cancellation;
import org.pytorch.IValue;
import org.pytorch.Module;
import org.pytorch.Tensor;

/** When native memory is freed. One module reports whether another's weight still exists. */
public class LifetimeTest {
  @Rule public final Timeout timeout = Timeout.seconds(120);

  private final Module observer = Data.api();

  private static Module watched() {
    Module module = Data.api();
    module.runMethod("watch");
    return module;
  }

  private boolean alive() {
    return observer.runMethod("watched_is_alive").toBool();
  }

  private static Thread start(Runnable task) {
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  @Test
  public void destroyFreesAtOnceAndLeavesResultsUsable() {
    Module module = watched();
    IValue weight = module.runMethod("repeated", IValue.from(1));
    assertTrue(alive());
    module.destroy();
    assertFalse(alive());
    module.destroy();
    assertArrayEquals(new float[] {0, 1, 2, 3}, floats(weight), 0);
    assertFails(IllegalStateException.class, "destroyed", () -> module.forward(weight));
  }

  @Test
  public void aCollectedModuleIsFreed() throws InterruptedException {
    Module[] holder = {watched()};
    System.gc();
    assertTrue(alive());
    holder[0] = null;
    await(() -> !alive());
  }

  @Test
  public void destroyWaitsForACallAndFailsThoseBehindIt() throws Exception {
    Module module = watched();
    IntBuffer flags = Tensor.allocateIntBuffer(2);
    IValue input = IValue.from(Tensor.fromBlob(flags, new long[] {2}));
    FutureTask<IValue> running = new FutureTask<>(() -> module.runMethod("block", input));
    start(running);
    await(() -> flags.get(0) == 1);
    FutureTask<IValue> waiting = new FutureTask<>(() -> module.forward(input));
    Thread waiter = start(waiting);
    Thread destroyer = start(module::destroy);
    await(() -> waiter.getState() == Thread.State.BLOCKED);
    await(() -> destroyer.getState() == Thread.State.BLOCKED);
    assertTrue(alive());

    flags.put(1, 9);
    assertEquals(9, running.get().toLong());
    Throwable cause = assertThrows(ExecutionException.class, waiting::get).getCause();
    assertEquals(IllegalStateException.class, cause.getClass());
    destroyer.join();
    assertFalse(alive());
  }

  @Test
  public void aCancelledCallEndsBeforeItsNextOperator() throws Exception {
    IntBuffer first = Tensor.allocateIntBuffer(2);
    IntBuffer second = Tensor.allocateIntBuffer(2).put(1, 1);
    IValue[] inputs = {
      IValue.from(Tensor.fromBlob(first, new long[] {2})),
      IValue.from(Tensor.fromBlob(second, new long[] {2}))
    };
    Cancellation stop = new Cancellation();
    FutureTask<IValue> running =
        new FutureTask<>(() -> observer.runMethod(stop, "block_twice", inputs));
    start(running);
    await(() -> first.get(0) == 1);
    assertFalse(stop.isCancelled());
    stop.cancel();
    first.put(1, 1);
    Throwable cause = assertThrows(ExecutionException.class, running::get).getCause();
    assertEquals(CancellationException.class, cause.getClass());
    assertEquals(0, second.get(0));

    assertTrue(stop.isCancelled());
    assertThrows(CancellationException.class, () -> observer.forward(stop, Data.vector(1)));
    observer.runMethod(new Cancellation(), "block_twice", inputs);
    assertEquals(1, second.get(0));
  }

  @Test
  public void aLargeResultLivesForAsLongAsTheModelStoresIt() throws InterruptedException {
    int rows = 1 << 16;
    observer.runMethod("swap", observer.runMethod("repeated", IValue.from(rows)));
    for (int i = 0; i < 3; i++) {
      System.gc();
      Thread.sleep(20);
      observer.forward(Data.vector(new float[4 * rows])); // It would take the freed memory.
    }
    float[] stored = floats(observer.runMethod("swap", Data.vector(0)));
    for (int i = 0; i < stored.length; i++) {
      assertEquals(i % 4, stored[i], 0);
    }
  }

  @Test
  public void destroyFromInsideACallIsAnException() {
    Module module = Data.api();
    Map<String, IValue> map =
        new HashMap<String, IValue>() {
          @Override
          public Set<Map.Entry<String, IValue>> entrySet() {
            module.destroy();
            return super.entrySet();
          }
        };
    IValue input = IValue.dictStringKeyFrom(map);
    assertFails(IllegalStateException.class, "its own call", () -> module.forward(input));
  }

  private static WeakReference<FloatBuffer> store(Module module) {
    FloatBuffer buffer = Tensor.allocateFloatBuffer(2).put(new float[] {8, 9});
    module.runMethod("swap", IValue.from(Tensor.fromBlob(buffer, new long[] {2})));
    return new WeakReference<>(buffer);
  }

  @Test
  public void anInputLivesForAsLongAsTheModelStoresIt() throws InterruptedException {
    WeakReference<FloatBuffer> buffer = store(observer);
    System.gc();
    assertNotNull(buffer.get());
    assertArrayEquals(new float[] {8, 9}, floats(observer.runMethod("swap", Data.vector(0))), 0);
    await(() -> buffer.get() == null);
  }
}
