package tests;

import static tests.Data.assertFails;
import static tests.ModelTest.assertMatchesEager;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.pytorch.LiteModuleLoader;
import org.pytorch.LitePyTorchAndroid;
import org.pytorch.PyTorchAndroid;

/** Assets, from a manager that behaves as Android documents its own. */
public class AssetsTest {
  private static final int OFFSET = 4099;

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private final AssetManager assets =
      new AssetManager() {
        @Override
        public InputStream open(String name) throws IOException {
          if (name.equals("truncated")) {
            return new ByteArrayInputStream(Arrays.copyOf(model(), 1000));
          }
          if (!name.equals("compressed")) {
            throw new FileNotFoundException(name);
          }
          return new ByteArrayInputStream(model()) {
            @Override
            public int read(byte[] buffer, int offset, int length) {
              return super.read(buffer, offset, Math.min(length, 1001));
            }
          };
        }

        @Override
        public AssetFileDescriptor openFd(String name) throws IOException {
          if (!name.equals("stored")) {
            throw new FileNotFoundException("It is probably compressed");
          }
          return storedIn(folder.newFile());
        }
      };

  private static byte[] model() throws IOException {
    return Files.readAllBytes(Paths.get(Data.path("prepacked/model.ptl")));
  }

  /** The model, at an odd offset between other bytes. */
  private static AssetFileDescriptor storedIn(File apk) throws IOException {
    RandomAccessFile file = new RandomAccessFile(apk, "rw");
    byte[] model = model();
    file.seek(OFFSET);
    file.write(model);
    file.write(new byte[100_000]);
    FileDescriptor descriptor = file.getFD();
    return new AssetFileDescriptor() {
      @Override
      public FileDescriptor getFileDescriptor() {
        return descriptor;
      }

      @Override
      public long getStartOffset() {
        return OFFSET;
      }

      @Override
      public long getLength() {
        return model.length;
      }

      @Override
      public void close() throws IOException {
        file.close();
      }
    };
  }

  @Test
  public void theClassOfTheLiteArchivesLoadsAssetsToo() throws Exception {
    LitePyTorchAndroid.setNumThreads(2);
    assertMatchesEager(LitePyTorchAndroid.loadModuleFromAsset(assets, "stored"));
  }

  @Test
  public void storedAndCompressedAssetsLoad() throws IOException {
    for (String name : new String[] {"stored", "compressed"}) {
      assertMatchesEager(LiteModuleLoader.loadModuleFromAsset(assets, name));
      assertMatchesEager(PyTorchAndroid.loadModuleFromAsset(assets, name));
    }
  }

  @Test
  public void aBadAssetIsAnException() {
    assertFails(
        IllegalArgumentException.class,
        "'absent'",
        () -> LiteModuleLoader.loadModuleFromAsset(assets, "absent"));
    assertFails(
        RuntimeException.class,
        "truncated",
        () -> LiteModuleLoader.loadModuleFromAsset(assets, "truncated"));
  }
}
