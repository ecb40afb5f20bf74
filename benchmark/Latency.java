import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.pytorch.IValue;
import org.pytorch.LiteModuleLoader;
import org.pytorch.Module;
import org.pytorch.PyTorchAndroid;
import org.pytorch.Tensor;

/**
 * Times a model as runtime/testing/benchmark_main.cc does, through the Java API. A call starts from
 * a direct buffer of floats and ends with an array.
 */
final class Latency {
  private static final int WARM_UP_RUNS = 3;

  public static void main(String[] arguments) throws Exception {
    Map<String, String> flags = new HashMap<>();
    for (int i = 0; i < arguments.length; i += 2) {
      flags.put(arguments[i], arguments[i + 1]);
    }
    PyTorchAndroid.setNumThreads(Integer.parseInt(flags.get("--threads")));
    Module module = LiteModuleLoader.load(flags.get("--model"));

    byte[] npy = Files.readAllBytes(Paths.get(flags.get("--input")));
    int start = 10 + ByteBuffer.wrap(npy).order(ByteOrder.LITTLE_ENDIAN).getShort(8);
    String sizes = new String(npy, 10, start - 10, "US-ASCII").split("[()]")[1];
    long[] shape = Arrays.stream(sizes.split(", ?")).mapToLong(Long::parseLong).toArray();
    ByteBuffer data = Tensor.allocateByteBuffer(npy.length - start);
    data.put(npy, start, data.capacity()).rewind();

    double[] times = new double[Integer.parseInt(flags.get("--runs"))];
    for (int i = -WARM_UP_RUNS; i < times.length; i++) {
      long before = System.nanoTime();
      IValue input = IValue.from(Tensor.fromBlob(data.asFloatBuffer(), shape));
      module.forward(input).toTensor().getDataAsFloatArray();
      times[Math.max(i, 0)] = (System.nanoTime() - before) / 1e6;
    }
    Arrays.sort(times);
    double median = (times[(times.length - 1) / 2] + times[times.length / 2]) / 2;
    System.out.printf(Locale.US, "{\"latency_ms\": %.3f}%n", median);
  }
}
